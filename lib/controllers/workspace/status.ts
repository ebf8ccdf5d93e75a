import type { Workload } from "../../api/kinds.ts";
import { type Finding, finding } from "../../catalog/conditions.ts";
import { notice } from "../../catalog/events.ts";
import { same } from "../../encoding/json.ts";
import { clip, printable } from "../../encoding/text.ts";
import type { Role } from "../../kinds/adapter.ts";
import { cachesOf, workKey } from "../../observe/caches.ts";
import type { Observation } from "../../observe/index.ts";
import type { Start, Wait } from "../../workspace/decide/decision.ts";
import { gaugesOf } from "../../workspace/report/gauges.ts";
import { transitions } from "../../workspace/report/transitions.ts";
import { conditionOf, stamp } from "../../workspace/status/conditions.ts";
import { statusOf } from "../../workspace/status/index.ts";
import type { Manager } from "../manager.ts";
import { tell } from "./writes.ts";

export async function writeStatus(observation: Observation, decision: Wait | Start, setback?: Finding): Promise<void> {
  const { manager, snapshot } = observation;
  const { role, object, ref } = snapshot;
  const status = statusOf(snapshot, decision, setback);
  const { perObject } = manager.metrics;
  perObject.set(workKey(ref), gaugesOf(snapshot, status, perObject.get(workKey(ref))));
  if (same(status, object.status)) return;
  const { objects } = cachesOf(manager.caches, role.kind);
  objects.put(await manager.kube.replaceStatus(objects.resource, object, status));
  tell(observation, ...transitions(role.kind, object.status, status));
}

/** Shows why a reconcile failed, in the message of Ready. Its status stays: a slow API server makes no machine unready. */
export async function complain(manager: Manager, role: Role, object: Workload, cause: string): Promise<void> {
  const { objects } = cachesOf(manager.caches, role.kind);
  const message = `The last reconcile failed and will be retried: ${clip(printable(cause), 900)}`;
  manager.report(objects.resource, object, notice("ReconcileFailed", message));
  const ready = { ...(conditionOf(object.status, "Ready") ?? finding("Ready", "ReadyUnknown", "")), message };
  const others = object.status?.conditions?.filter(({ type }) => type !== "Ready") ?? [];
  const conditions = [...stamp([ready], object, manager.now()), ...others];
  objects.put(await manager.kube.replaceStatus(objects.resource, object, { ...object.status, conditions }));
}
