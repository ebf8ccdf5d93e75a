import { RESERVED_INPUTS } from "../api/contract.ts";
import type { Layout } from "../api/layout.ts";
import type { InputSources, KindAdapter } from "../kinds/adapter.ts";
import { ADAPTERS, adapterOfRole } from "../kinds/index.ts";
import { contractInputs } from "../kinds/inputs.ts";
import { renderInputs, VALUES_FILE } from "../workspace/inputs/render.ts";
import { sensitiveValues } from "../workspace/inputs/secrets.ts";
import { sampleSourcesOf } from "./sample-objects.ts";

export interface ContractInput {
  name: string;
  /** The type that `init` declares, and that `lint` suggests. */
  type: string;
  description: string;
  sensitive: boolean;
  /** Values that the manager really sends: one with everything set, and others with less and less. */
  samples: unknown[];
}

function sampleSources(): InputSources[] {
  const { cluster, owner, ...rest } = sampleSourcesOf({ name: "name", clusterName: "name", failureDomains: ["zone"] });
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

/** A role's inputs, derived from what the manager renders, so that the two cannot differ. */
export function inputsOf(role: string): ContractInput[] {
  const adapter = adapterOfRole(role);
  const roots = sampleSources().map(
    (sources) => renderInputs(adapter, contractInputs(adapter, sources), new Map()).files,
  );
  const values = roots.map((files): Record<string, unknown> => JSON.parse(files[VALUES_FILE]));
  const sensitive = roots.flatMap((files) => Object.keys(sensitiveValues(files)));
  return Object.keys(values[0] ?? {}).map((name) => {
    const [type, description] = adapter.inputs[name] ?? RESERVED_INPUTS[name] ?? ["any", ""];
    return { name, type, description, sensitive: sensitive.includes(name), samples: values.map((set) => set[name]) };
  });
}

/** The roles of the kinds that match, for a message: "machine or machinepool". */
export function rolesWhere(matches: (adapter: KindAdapter) => boolean): string {
  return ADAPTERS.filter(matches)
    .map(({ role }) => role)
    .join(" or ");
}

/** The inputs that a module must declare, and the outputs that it should. The others are optional in both layouts. */
export function expectedDeclarations(role: string, layout: Layout): { inputs: string[]; outputs: string[] } {
  return {
    inputs: layout === "root" ? [] : inputsOf(role).map(({ name }) => name),
    outputs: adapterOfRole(role).outputs.filter((name) => !["health", "kubeconfig_expires_at"].includes(name)),
  };
}
