import { z } from "zod";
import type { Condition, ReasonOf } from "../catalog/conditions.ts";
import { newCondition } from "../catalog/conditions.ts";
import type { EventSpec } from "../catalog/events.ts";
import { newEvent } from "../catalog/events.ts";
import { jsonEqual } from "../encoding/json.ts";
import { printable } from "../encoding/text.ts";
import { ownState } from "../workspace/decide/state.ts";
import type { Snapshot } from "../workspace/snapshot.ts";
import { conditionOf } from "../workspace/status/conditions.ts";
import type { Cluster } from "./capi.ts";

export interface Endpoint {
  host: string;
  port: number;
}

export const endpointOutput = z
  .object({ host: z.string().max(512).nullish(), port: z.int().min(0).max(65535).nullish() })
  .nullish();

export function completeEndpoint(endpoint: z.infer<typeof endpointOutput>): Endpoint | undefined {
  return endpoint?.host && endpoint.port ? { host: endpoint.host, port: endpoint.port } : undefined;
}

export function endpointSetEvent({ host, port }: Endpoint): EventSpec {
  return newEvent("ControlPlaneEndpointSet", `The control plane endpoint is ${host}:${port}.`);
}

/** `fromModule` says that the endpoint which is `set` came from the module, so that its output must not differ. */
export function endpointCondition(snapshot: Snapshot, set: Endpoint | undefined, fromModule: boolean): Condition {
  const condition = (reason: ReasonOf<"EndpointAvailable">, message: string): Condition =>
    newCondition("EndpointAvailable", reason, message);
  if (!set)
    return condition(
      "WaitingForEndpoint",
      "Waiting for the module, the control plane provider or you to set an endpoint.",
    );
  const before = conditionOf(snapshot.object.status, "EndpointAvailable");
  if (snapshot.state.is === "unread" && before?.reason === "EndpointChanged") return before;
  const given = completeEndpoint(endpointOutput.safeParse(ownState(snapshot)?.outputs.control_plane_endpoint).data);
  if (!given || jsonEqual(given, set) || !fromModule)
    return condition("EndpointAvailable", "The control plane endpoint is set.");
  const [now, was] = [given, set].map(({ host, port }) => `${printable(host)}:${port}`);
  const message = `The output control_plane_endpoint is now ${now}, but the cluster keeps ${was}, which cannot change. Have the module serve that address again, or replace the cluster.`;
  return condition("EndpointChanged", message);
}

export function networkInput({ spec }: Cluster): object | null {
  const { pods, services, serviceDomain = null, apiServerPort = null } = spec?.clusterNetwork ?? {};
  if (!pods?.cidrBlocks?.length && !services?.cidrBlocks?.length && !serviceDomain && !apiServerPort) return null;
  return {
    pods: pods?.cidrBlocks ?? [],
    services: services?.cidrBlocks ?? [],
    service_domain: serviceDomain,
    api_server_port: apiServerPort,
  };
}
