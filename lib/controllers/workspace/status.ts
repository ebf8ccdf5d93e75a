import type { Condition } from "../../catalog/conditions.ts";
import { newEvent } from "../../catalog/events.ts";
import { printable, truncate } from "../../encoding/text.ts";
import type { AdaptedObject } from "../../kinds/adapter.ts";
import { informerOf, workKey } from "../../observe/caches.ts";
import type { Start, Wait } from "../../workspace/decide/decision.ts";
import { statusEffects, withReconcileError } from "../../workspace/status/index.ts";
import type { Manager, ManagerObservation } from "../manager.ts";
import { emit } from "./writes.ts";

export async function writeStatus(
  observation: ManagerObservation,
  decision: Wait | Start,
  override?: Condition,
): Promise<void> {
  const { manager, adapter, snapshot } = observation;
  const { perObject } = manager.metrics;
  const key = workKey(snapshot.ref);
  const { status, gauges, reports } = statusEffects(snapshot, decision, override, perObject.get(key));
  perObject.set(key, gauges);
  if (!status) return;
  informerOf(manager.caches, adapter.resource).put(
    await manager.kube.replaceStatus(adapter.resource, snapshot.object, status),
  );
  emit(observation, ...reports);
}

export async function reportReconcileError(
  manager: Manager,
  { adapter, object }: AdaptedObject,
  cause: string,
): Promise<void> {
  const message = `The last reconcile failed and will be retried: ${truncate(printable(cause), 900)}`;
  manager.report(adapter.resource, object, newEvent("ReconcileFailed", message));
  const status = withReconcileError(object, message, manager.now());
  informerOf(manager.caches, adapter.resource).put(await manager.kube.replaceStatus(adapter.resource, object, status));
}
