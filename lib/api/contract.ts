export type RuntimeName = "tofu" | "terraform";

/** The type that `module init` declares and `module lint` suggests, and the description. */
export type InputDeclaration = [type: string, description: string];

/** The one input whose type is up to the cluster's module. */
export const CLUSTER_OUTPUTS = "captf_cluster_outputs";

export const RESERVED_INPUTS: Record<string, InputDeclaration> = {
  captf_contract: ["string", "The version of the module contract."],
  captf_cluster: ["object({ name = string, namespace = string })", "The Cluster."],
  captf_object: ["object({ kind = string, name = string, namespace = string })", "The object that runs this module."],
  captf_tags: ["map(string)", "Tags for every resource, by which a lost one can be found."],
  [CLUSTER_OUTPUTS]: ["any", "The exports of the cluster's module, or {}."],
};

export const KUBERNETES_VERSION_INPUT: InputDeclaration = ["string", "The version of Kubernetes, or null."];

export const CLUSTER_NETWORK_INPUT: InputDeclaration = [
  "object({ pods = list(string), services = list(string), service_domain = string, api_server_port = number })",
  "The Cluster's spec.clusterNetwork, or null.",
];

export const MEMBER_INPUTS: Record<string, InputDeclaration> = {
  bootstrap_data: ["string", "What an instance needs to join the cluster, in base64. Empty if it needs nothing."],
  bootstrap_format: ["string", "The format of the bootstrap data, such as cloud-config or ignition."],
  kubernetes_version: KUBERNETES_VERSION_INPUT,
};

/** An output of the root, which names the parts of the module's outputs that are not sensitive, and holds the extra outputs. */
export const PLAIN_OUTPUT = "captf_plain";

export const META_ARGUMENTS = [
  "source",
  "version",
  "providers",
  "count",
  "for_each",
  "depends_on",
  "lifecycle",
  "locals",
];

export const VARIABLE_NAME = "^[a-zA-Z_][a-zA-Z0-9_-]*$";
export const DIGEST = "sha256:[a-f0-9]{64}|sha512:[a-f0-9]{128}";
export const RESERVED_PREFIX = "captf_";

export function reservedNames({ inputs }: { inputs: Record<string, InputDeclaration> }): string[] {
  return [...Object.keys(inputs), ...META_ARGUMENTS];
}

/** Variables that would reconfigure the runtime or Bun without the runner knowing, and the harmless ones among them. */
export const RESERVED_ENV = "^(TF_|KUBE_|BUN_)";
export const ALLOWED_ENV = "^TF_(LOG|TOKEN_)";

export const OPERATIONS = ["apply", "destroy", "plan", "refresh", "drift", "restore"] as const;
export type Operation = (typeof OPERATIONS)[number];

/** The operations that change infrastructure or state, which the cluster gate keeps apart. */
export function isExclusive(op: Operation): boolean {
  return op === "apply" || op === "destroy" || op === "restore";
}

/** The operations that plan the desired inputs. */
export function isApplyOrPlan(op: Operation): boolean {
  return op === "apply" || op === "plan";
}

export function isCheck(op: Operation): boolean {
  return op === "refresh" || op === "drift";
}

export const ERROR_KINDS = ["step", "image-layout", "interrupted", "blocked", "plan-changed"] as const;
export type ErrorKind = (typeof ERROR_KINDS)[number];

export const STEPS = [
  "prepare",
  "force-unlock",
  "init",
  "validate",
  "plan",
  "show-json",
  "apply",
  "apply-refresh-only",
  "destroy",
  "state-push",
  "state-list",
] as const;
export type Step = (typeof STEPS)[number];

/** In the order that status.addresses is sorted by. */
export const ADDRESS_TYPES = ["InternalIP", "InternalDNS", "ExternalIP", "ExternalDNS", "Hostname"] as const;
export const HEALTH_STATES = ["pending", "running", "degraded", "stopped", "terminated", "unknown"] as const;

export const ARCHITECTURES = ["amd64", "arm64", "s390x", "ppc64le"] as const;
export const IMAGE_LABEL = {
  contract: "io.captf.contract",
  role: "io.captf.role",
  /** One of LAYOUTS. An image without it has the generated root. */
  layout: "io.captf.layout",
  runtime: "io.captf.runtime",
  runtimeVersion: "io.captf.runtime.version",
  capacity: "io.captf.capacity",
  nodeInfo: "io.captf.node-info",
  variablesSchema: "io.captf.variables-schema",
  outputs: "io.captf.outputs",
  providers: "io.captf.providers",
  moduleLayer: "io.captf.module-layer",
} as const;

export function isReservedEnv(name: string): boolean {
  return new RegExp(RESERVED_ENV).test(name) && !new RegExp(ALLOWED_ENV).test(name);
}

/** What one runtime or the other reads as a module's configuration. */
export const MODULE_FILE = /^[^.].*\.(tf|tofu)(\.json)?$/;
