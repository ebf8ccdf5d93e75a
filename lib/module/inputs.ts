import type { RoleName } from "../api/contract.ts";
import type { InputSources } from "../kinds/adapter.ts";
import { render, sensitiveValues, VALUES_FILE } from "../workspace/inputs/render.ts";
import { roleNamed, sourcesOf } from "./subject.ts";

export interface Input {
  name: string;
  /** The type that `init` declares, and that `lint` suggests. */
  type: string;
  description: string;
  sensitive: boolean;
  /** Values that the manager really sends: one with everything set, and others with less and less. */
  samples: unknown[];
}

/** The one input whose shape is up to the cluster's module. */
export const CLUSTER_OUTPUTS = "captf_cluster_outputs";

const ABOUT: Record<string, [type: string, description: string]> = {
  captf_contract: ["string", "The version of the module contract."],
  captf_cluster: ["object({ name = string, namespace = string })", "The Cluster."],
  captf_object: ["object({ kind = string, name = string, namespace = string })", "The object that runs this module."],
  captf_tags: ["map(string)", "Tags for every resource, by which a lost one can be found."],
  [CLUSTER_OUTPUTS]: ["any", "The exports of the cluster's module, or {}."],
  autoscaling: ["object({ enabled = bool, min = number, max = number })", "When enabled, the module sets the size."],
  bootstrap_data: ["string", "What an instance needs to join the cluster, in base64."],
  bootstrap_format: ["string", "The format of the bootstrap data, such as cloud-config or ignition."],
  cluster_failure_domains: ["list(string)", "The names of all the cluster's failure domains."],
  cluster_network: [
    "object({ pods = list(string), services = list(string), service_domain = string, api_server_port = number })",
    "The Cluster's spec.clusterNetwork, or null.",
  ],
  control_plane: ["bool", "Whether this is a control plane machine."],
  control_plane_endpoint: ["object({ host = string, port = number })", "Null if this module is to make the endpoint."],
  control_plane_initialized: ["bool", "Whether the control plane has come up."],
  failure_domain: ["string", "The failure domain that the Machine asks for, or null."],
  failure_domains: ["list(string)", "The failure domains that the MachinePool asks for."],
  kubernetes_version: ["string", "The version of Kubernetes, or null."],
  machine_name: ["string", "The name of the Machine."],
  machinepool_name: ["string", "The name of the MachinePool."],
  node_labels: ["map(string)", "The labels of the MachinePool's template."],
  replicas: ["number", "How many instances are wanted."],
};

function sampleSources(): InputSources[] {
  const { cluster, owner, ...rest } = sourcesOf({ name: "name", clusterName: "name", failureDomains: ["zone"] });
  const controlPlaneEndpoint = { host: "example.test", port: 6443 };
  const template = { metadata: { labels: { label: "value" } } };
  const bare = { ...rest, cluster: { metadata: cluster.metadata }, owner: { metadata: owner.metadata } };
  return [
    {
      ...rest,
      cluster: { ...cluster, spec: { ...cluster.spec, controlPlaneEndpoint } },
      owner: { ...owner, spec: { ...owner.spec, template } },
    },
    { ...bare, cluster: { ...bare.cluster, spec: { clusterNetwork: { apiServerPort: 6443 } } } },
    bare,
  ];
}

/** A role's inputs, read off what the manager renders, so that the two cannot differ. */
export function inputsOf(role: RoleName): Input[] {
  const roots = sampleSources().map((sources) => render(roleNamed(role), sources, new Map()).files);
  const values = roots.map((files): Record<string, unknown> => JSON.parse(files[VALUES_FILE]));
  const sensitive = roots.flatMap((files) => Object.keys(sensitiveValues(files)));
  return Object.keys(values[0] ?? {}).map((name) => {
    const [type, description] = ABOUT[name] ?? ["any", ""];
    return { name, type, description, sensitive: sensitive.includes(name), samples: values.map((set) => set[name]) };
  });
}
