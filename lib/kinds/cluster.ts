import { z } from "zod";
import { PLAIN_OUTPUT } from "../api/contract.ts";
import { ANNOTATION } from "../api/keys.ts";
import type { Workload } from "../api/kinds.ts";
import { type Finding, finding } from "../catalog/conditions.ts";
import { notice } from "../catalog/events.ts";
import { canonical, MAX_DEPTH, nestsDeeperThan, same } from "../encoding/json.ts";
import { compareText, printable } from "../encoding/text.ts";
import { ownState, wasProvisioned } from "../workspace/decide/state.ts";
import { MAX_INPUT_BYTES } from "../workspace/inputs/render.ts";
import { checkOutputs, domainName, invalidOutput, OUTPUTS_VALID } from "../workspace/outputs/validate.ts";
import type { InputsRecord } from "../workspace/record/format.ts";
import type { OutputFacts, Snapshot } from "../workspace/snapshot.ts";
import { conditionOf } from "../workspace/status/conditions.ts";
import type { Role, RoleReading } from "./adapter.ts";
import { type Cluster, clusters } from "./capi.ts";

interface Endpoint {
  host: string;
  port: number;
}

const outputs = z.object({
  control_plane_endpoint: z
    .object({ host: z.string().max(512).nullish(), port: z.int().min(0).max(65535).nullish() })
    .nullish(),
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
    .max(100)
    .nullish(),
  exports: z.unknown().optional(),
});

const plainKeys = z.object({ exports: z.array(z.string()) });

/** Status must stay well under the size of one object in etcd. */
const MAX_DOMAIN_BYTES = 256 * 1024;

function whole(endpoint?: { host?: string | null; port?: number | null } | null): Endpoint | undefined {
  return endpoint?.host && endpoint.port ? { host: endpoint.host, port: endpoint.port } : undefined;
}

function knownEndpoint(object: Workload, cluster?: Cluster): Endpoint | undefined {
  return whole(cluster?.spec?.controlPlaneEndpoint) ?? whole(object.spec.controlPlaneEndpoint);
}

/** An object that came back before its record is marked `user`, so the record's `module` wins. */
function endpointSource(object: Workload, memory: InputsRecord["memory"]): string | undefined {
  if (memory.endpointSource === "module") return "module";
  return object.metadata.annotations?.[ANNOTATION.endpointSource] ?? memory.endpointSource;
}

/** An endpoint that the module made is never fed back: that would tell it to drop its load balancer. */
function endpointInput(
  object: Workload,
  cluster: Cluster | undefined,
  memory: InputsRecord["memory"],
): Endpoint | null {
  return endpointSource(object, memory) === "module" ? null : (knownEndpoint(object, cluster) ?? null);
}

function initialized(cluster: Cluster | undefined, memory: InputsRecord["memory"]): boolean {
  return memory.controlPlaneInitialized || cluster?.status?.initialization?.controlPlaneInitialized === true;
}

function networkInput({ spec }: Cluster): object | null {
  const { pods, services, serviceDomain = null, apiServerPort = null } = spec?.clusterNetwork ?? {};
  if (!pods?.cidrBlocks?.length && !services?.cidrBlocks?.length && !serviceDomain && !apiServerPort) return null;
  return {
    pods: pods?.cidrBlocks ?? [],
    services: services?.cidrBlocks ?? [],
    service_domain: serviceDomain,
    api_server_port: apiServerPort,
  };
}

function read(values: Record<string, unknown>, snapshot: OutputFacts): RoleReading {
  const { object, family, record } = snapshot;
  const { data, problem } = checkOutputs(outputs, values);
  if (problem) return { validity: problem };
  const invalid = (path: string, rule: string): RoleReading => ({ validity: invalidOutput(path, rule) });

  const given = data.control_plane_endpoint;
  const endpoint = whole(given);
  const settled = wasProvisioned(snapshot) && knownEndpoint(object, family.cluster);
  if (!endpoint && (given?.host || given?.port) && !settled) {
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
  if (canonical(domains).length > MAX_DOMAIN_BYTES)
    return invalid("failure_domains", `it is above ${MAX_DOMAIN_BYTES} bytes`);

  const exports = data.exports ?? {};
  if (nestsDeeperThan(exports, MAX_DEPTH)) return invalid("exports", `it nests deeper than ${MAX_DEPTH} levels`);
  if (Buffer.byteLength(canonical(exports)) > MAX_INPUT_BYTES)
    return invalid("exports", `it is above ${MAX_INPUT_BYTES} bytes`);

  domains.sort((a, b) => compareText(a.name, b.name));
  const open = !object.spec.controlPlaneEndpoint?.host && !endpointInput(object, family.cluster, record.memory);
  return {
    validity: OUTPUTS_VALID,
    status: { failureDomains: domains.length > 0 ? domains : undefined },
    exported: {
      exports,
      plainExports: plainKeys.safeParse(values[PLAIN_OUTPUT]).data?.exports,
      failureDomains: domains.map(({ name }) => name),
    },
    ...(open &&
      endpoint && {
        writeBack: {
          spec: { controlPlaneEndpoint: endpoint },
          annotations: { [ANNOTATION.endpointSource]: "module" },
          notice: notice("ControlPlaneEndpointSet", `The control plane endpoint is ${endpoint.host}:${endpoint.port}.`),
        },
      }),
  };
}

function endpointFinding(snapshot: Snapshot): Finding {
  const { object, family, record, state } = snapshot;
  const say = finding<"EndpointAvailable">;
  const set = knownEndpoint(object, family.cluster);
  if (!set)
    return say(
      "EndpointAvailable",
      "WaitingForEndpoint",
      "Waiting for the module, the control plane provider or you to set an endpoint.",
    );
  const before = conditionOf(object.status, "EndpointAvailable");
  if (state.is === "unread" && before?.reason === "EndpointChanged") return before;
  const given = whole(
    outputs.shape.control_plane_endpoint.safeParse(ownState(snapshot)?.outputs.control_plane_endpoint).data,
  );
  if (!given || same(given, set) || endpointSource(object, record.memory) !== "module")
    return say("EndpointAvailable", "EndpointAvailable", "The control plane endpoint is set.");
  const [now, was] = [given, set].map(({ host, port }) => `${printable(host)}:${port}`);
  const message = `The output control_plane_endpoint is now ${now}, but the cluster keeps ${was}, which cannot change. Have the module serve that address again, or replace the cluster.`;
  return say("EndpointAvailable", "EndpointChanged", message);
}

function dependentsMessage({ dependents }: Snapshot): string {
  return `Waiting until the cluster's machines and pools are gone; ${dependents} left.`;
}

export const clusterRole: Role = {
  kind: "TerraformCluster",
  owner: clusters,
  member: false,
  mutable: true,
  outputs: ["health", ...Object.keys(outputs.shape)],
  read,

  inputs: ({ object, cluster, memory }) => ({
    control_plane_endpoint: endpointInput(object, cluster, memory),
    kubernetes_version: cluster.spec?.topology?.version ?? null,
    control_plane_initialized: initialized(cluster, memory),
    cluster_network: networkInput(cluster),
  }),

  remember({ object, family: { cluster }, record: { memory } }) {
    const source = endpointSource(object, memory) ?? (knownEndpoint(object, cluster) && "user");
    return {
      memory: { controlPlaneInitialized: initialized(cluster, memory), endpointSource: source },
      annotations: Object.fromEntries(source ? [[ANNOTATION.endpointSource, source]] : []),
    };
  },

  deletionWait: (snapshot) =>
    snapshot.dependents > 0 ? { reason: "DependentsExist", message: dependentsMessage(snapshot) } : undefined,

  conditions: (snapshot) => [
    endpointFinding(snapshot),
    snapshot.dependents > 0
      ? finding("DeletionBlocked", "DependentsExist", dependentsMessage(snapshot))
      : finding("DeletionBlocked", "NotBlocked", "No deletion waits for machines or pools."),
  ],
};
