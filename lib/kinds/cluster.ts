import { z } from "zod";
import { PLAIN_OUTPUT } from "../api/contract.ts";
import { ANNOTATION } from "../api/keys.ts";
import type { TerraformCluster } from "../api/schemas/cluster.ts";
import { clusterKind } from "../api/schemas/cluster.ts";
import { controlPlaneKind } from "../api/schemas/control-plane.ts";
import { newCondition } from "../catalog/conditions.ts";
import type { EventSpec } from "../catalog/events.ts";
import { newEvent } from "../catalog/events.ts";
import { canonicalJson, jsonEqual, MAX_DEPTH, nestsDeeperThan } from "../encoding/json.ts";
import { compareText } from "../encoding/text.ts";
import { wasProvisioned } from "../workspace/decide/state.ts";
import { MAX_INPUT_BYTES } from "../workspace/inputs/render.ts";
import { outputsTrusted } from "../workspace/outputs/read.ts";
import { invalidOutput, OUTPUTS_VALID, validateOutputs } from "../workspace/outputs/validate.ts";
import type { WorkspaceRecord } from "../workspace/record/format.ts";
import type { OutputFacts, Snapshot } from "../workspace/snapshot.ts";
import type { KindOutputs, ParsedOutputs } from "../workspace/workspace.ts";
import type { AdapterStatus, ClusterExports, KindAdapter } from "./adapter.ts";
import { type Cluster, clusters } from "./capi.ts";
import type { Endpoint } from "./endpoint.ts";
import { completeEndpoint, endpointCondition, endpointOutput, endpointSetEvent, networkInput } from "./endpoint.ts";
import { domainName } from "./output-schemas.ts";
import type { Owners } from "./owners.ts";
import { deletionBlockedCondition, dependentsWait, referredName } from "./owners.ts";
import { MAX_SHOWN_EXPORTS_BYTES, shownExports } from "./shown-exports.ts";
import starterModule from "./starters/cluster.tf" with { type: "text" };

export const MAX_DOMAINS = 100;

const outputs = z.object({
  control_plane_endpoint: endpointOutput,
  failure_domains: z
    .array(
      z
        .object({
          name: domainName.nullable(),
          control_plane: z.boolean().nullish(),
          attributes: z.record(z.string().max(256), z.string().max(1024).nullable()).nullish(),
        })
        .nullable(),
    )
    .max(MAX_DOMAINS)
    .nullish(),
  exports: z.unknown().optional(),
});

const plainKeys = z.object({ exports: z.array(z.string()) });

/** Status must stay well under the size of one object in etcd. */
export const MAX_DOMAIN_BYTES = 256 * 1024;

function knownEndpoint(object: TerraformCluster, cluster?: Cluster): Endpoint | undefined {
  return completeEndpoint(cluster?.spec?.controlPlaneEndpoint) ?? completeEndpoint(object.spec.controlPlaneEndpoint);
}

/** An object that came back before its record is marked `user`, so the record's `module` wins. */
function endpointSource(object: TerraformCluster, memory: WorkspaceRecord["memory"]): string | undefined {
  if (memory.endpointSource === "module") return "module";
  return object.metadata.annotations?.[ANNOTATION.endpointSource] ?? memory.endpointSource;
}

/** An endpoint that the module made is never fed back: that would tell it to drop its load balancer. */
function endpointInput(
  object: TerraformCluster,
  cluster: Cluster | undefined,
  memory: WorkspaceRecord["memory"],
): Endpoint | null {
  return endpointSource(object, memory) === "module" ? null : (knownEndpoint(object, cluster) ?? null);
}

function initialized(cluster: Cluster | undefined, memory: WorkspaceRecord["memory"]): boolean {
  return memory.controlPlaneInitialized || cluster?.status?.initialization?.controlPlaneInitialized === true;
}

function parseOutputs(values: Record<string, unknown>, facts: OutputFacts, { cluster }: Owners): KindOutputs {
  const object: TerraformCluster = facts.object;
  const { data, problem } = validateOutputs(outputs, values);
  if (problem) return { validity: problem };
  const invalid = (path: string, rule: string): KindOutputs => ({ validity: invalidOutput(path, rule) });

  const given = data.control_plane_endpoint;
  const endpoint = completeEndpoint(given);
  const alreadySet = wasProvisioned(facts) && knownEndpoint(object, cluster);
  if (!endpoint && (given?.host || given?.port) && !alreadySet) {
    return invalid("control_plane_endpoint", "it needs both a host and a port, or must be null");
  }

  const domains = (data.failure_domains ?? []).flatMap((domain) => {
    if (!domain?.name) return [];
    const attributes = Object.entries(domain.attributes ?? {}).filter(
      (entry): entry is [string, string] => entry[1] !== null,
    );
    const described = attributes.length > 0 && { attributes: Object.fromEntries(attributes) };
    return [{ name: domain.name, controlPlane: domain.control_plane ?? true, ...described }];
  });
  if (new Set(domains.map(({ name }) => name)).size < domains.length)
    return invalid("failure_domains", "names must differ");
  if (canonicalJson(domains).length > MAX_DOMAIN_BYTES)
    return invalid("failure_domains", `it is above ${MAX_DOMAIN_BYTES} bytes`);

  const exports = data.exports ?? {};
  if (nestsDeeperThan(exports, MAX_DEPTH)) return invalid("exports", `it nests deeper than ${MAX_DEPTH} levels`);
  if (Buffer.byteLength(canonicalJson(exports)) > MAX_INPUT_BYTES)
    return invalid("exports", `it is above ${MAX_INPUT_BYTES} bytes`);

  domains.sort((a, b) => compareText(a.name, b.name));
  const open = !object.spec.controlPlaneEndpoint?.host && !endpointInput(object, cluster, facts.record.memory);
  const { shown, omitted } = shownExports(values, facts);
  const truncated = `The outputs meet the module contract. status.exports leaves out the largest ${omitted} of its keys, to stay within ${MAX_SHOWN_EXPORTS_BYTES} bytes.`;
  return {
    validity: omitted > 0 ? newCondition("OutputsValid", "ExportsTruncated", truncated) : OUTPUTS_VALID,
    status: { failureDomains: domains.length > 0 ? domains : undefined, exports: shown },
    exported: {
      exports,
      plainExports: plainKeys.safeParse(values[PLAIN_OUTPUT]).data?.exports,
      failureDomains: domains.map(({ name }) => name),
    } satisfies ClusterExports,
    ...(open &&
      endpoint && {
        writeBack: {
          spec: { controlPlaneEndpoint: endpoint },
          annotations: { [ANNOTATION.endpointSource]: "module" },
          event: endpointSetEvent(endpoint),
        },
      }),
  };
}

function domainEvents({ status }: TerraformCluster, parsed: ParsedOutputs | undefined): EventSpec[] {
  const next: TerraformCluster["status"] = parsed?.status;
  if (!next || jsonEqual(status?.failureDomains, next.failureDomains)) return [];
  const names = next.failureDomains?.map(({ name }) => name).join(", ") ?? "none";
  return [newEvent("FailureDomainsChanged", `The failure domains are: ${names}.`)];
}

function describe(snapshot: Snapshot, parsed: ParsedOutputs | undefined, owners: Owners): AdapterStatus {
  const { object, record } = snapshot;
  const source = endpointSource(object, record.memory) ?? (knownEndpoint(object, owners.cluster) && "user");
  const current: TerraformCluster["status"] = parsed?.status;
  const { exports } = current && outputsTrusted(snapshot) ? current : record.memory;
  return {
    memory: { controlPlaneInitialized: initialized(owners.cluster, record.memory), endpointSource: source, exports },
    status: { exports },
    annotations: source ? { [ANNOTATION.endpointSource]: source } : {},
    events: domainEvents(object, parsed),
    conditions: [
      endpointCondition(snapshot, knownEndpoint(object, owners.cluster), source === "module"),
      deletionBlockedCondition(snapshot),
    ],
  };
}

export const clusterAdapter: KindAdapter = {
  ...clusterKind,
  owner: clusters,
  member: false,
  mutable: true,
  starterModule,
  outputs: ["health", ...Object.keys(outputs.shape)],
  exportedOutputs: ["exports", "failure_domains"],
  inputValues: ({ object, cluster, memory }) => ({
    control_plane_endpoint: endpointInput(object, cluster, memory),
    kubernetes_version: cluster.spec?.topology?.version ?? null,
    control_plane_initialized: initialized(cluster, memory),
    cluster_network: networkInput(cluster),
  }),
  memoryOfApply: (object, values, outputs) => {
    const made =
      values[0]?.control_plane_endpoint === null &&
      completeEndpoint(endpointOutput.safeParse(outputs.control_plane_endpoint).data);
    return {
      controlPlaneInitialized: values.some((given) => given.control_plane_initialized === true),
      endpointSource: made ? "module" : object.metadata.annotations?.[ANNOTATION.endpointSource],
    };
  },
  parseOutputs,
  deletionWait: (_object, owners) => {
    const managed = referredName(owners.cluster?.spec?.controlPlaneRef, controlPlaneKind.kind);
    return dependentsWait(owners, managed && "control plane, machines and pools");
  },
  describe,
};
