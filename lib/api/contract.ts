export const ROLE_NAMES = ["cluster", "machine", "machinepool"] as const;
export type RoleName = (typeof ROLE_NAMES)[number];

export type RuntimeName = "tofu" | "terraform";

const MEMBER_INPUTS = ["bootstrap_data", "bootstrap_format", "kubernetes_version"];

/** The inputs of each role, apart from those named captf_*. */
const ROLE_INPUTS: Record<RoleName, string[]> = {
  cluster: ["control_plane_endpoint", "kubernetes_version", "control_plane_initialized", "cluster_network"],
  machine: [...MEMBER_INPUTS, "machine_name", "failure_domain", "control_plane"],
  machinepool: [
    ...MEMBER_INPUTS,
    "machinepool_name",
    "failure_domains",
    "node_labels",
    "cluster_failure_domains",
    "autoscaling",
    "replicas",
  ],
};

/** An output of the root, which names the parts of the module's outputs that are not sensitive. */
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

export function reservedNames(role: RoleName): string[] {
  return [...ROLE_INPUTS[role], ...META_ARGUMENTS];
}

/** Variables that would steer the runtime or Bun behind the runner's back, and the harmless ones among them. */
export const STEERING_ENV = "^(TF_|KUBE_|BUN_)";
export const HARMLESS_ENV = "^TF_(LOG|TOKEN_)";

export const OPERATIONS = ["apply", "destroy", "plan", "refresh", "drift", "restore"] as const;
export type Operation = (typeof OPERATIONS)[number];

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
  runtime: "io.captf.runtime",
  runtimeVersion: "io.captf.runtime.version",
  capacity: "io.captf.capacity",
  nodeInfo: "io.captf.node-info",
} as const;

export function steersRuntime(name: string): boolean {
  return new RegExp(STEERING_ENV).test(name) && !new RegExp(HARMLESS_ENV).test(name);
}

/** What one runtime or the other reads as a module's configuration. */
export const MODULE_FILE = /^[^.].*\.(tf|tofu)(\.json)?$/;
