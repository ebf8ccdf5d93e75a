import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import type { Condition } from "../../catalog/conditions.ts";
import { newEvent } from "../../catalog/events.ts";
import { printable, truncate } from "../../encoding/text.ts";
import type { AdaptedObject } from "../../kinds/adapter.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { informerOf, workKey } from "../../observe/caches.ts";
import { isOutdated } from "../../observe/index.ts";
import { rememberRecord } from "../../observe/stored.ts";
import { withoutManagedFields } from "../../state/parts.ts";
import { writeRecord } from "../../state/records.ts";
import type { Start, Wait } from "../../workspace/decide/decision.ts";
import type { RecordUpdate } from "../../workspace/record/update.ts";
import type { Report } from "../../workspace/report/report.ts";
import type { ObjectPatch } from "../../workspace/resources/object-patch.ts";
import { statusEffects, withReconcileError } from "../../workspace/status/index.ts";
import type { Manager, ManagerObservation } from "../manager.ts";

/** An action was refused for a cause that one of the object's conditions can name. */
export class ConditionError extends Error {
  constructor(readonly condition: Condition) {
    super(condition.message);
  }
}

export function emit({ manager, adapter, snapshot }: ManagerObservation, ...reports: Report[]): void {
  manager.report(adapter.resource, snapshot.object, ...reports);
}

/** Fails with 409 if the object is no longer the one that was observed. */
export async function patchObject(
  observation: ManagerObservation,
  { metadata, spec, events }: ObjectPatch,
  object = observation.snapshot.object,
): Promise<TerraformObject> {
  const { manager, adapter } = observation;
  const patch = { metadata: { ...metadata, resourceVersion: object.metadata.resourceVersion }, spec };
  const patched = await manager.kube.patch(adapter.resource, object.metadata, patch);
  informerOf(manager.caches, adapter.resource).put(patched);
  emit(observation, ...events);
  return patched;
}

/** A create is conditional on nothing, so neither it nor the write that confirms it may be for an object that has gone. */
export async function mayBeDeleted(observation: ManagerObservation): Promise<boolean> {
  const { metadata } = observation.stored;
  return (!metadata || hasAnnotation({ metadata }, ANNOTATION.createdFor)) && isOutdated(observation);
}

/** Returns the observation as it is after the write, so that another can follow. */
export async function saveRecord(observation: ManagerObservation, update: RecordUpdate): Promise<ManagerObservation> {
  const { manager, snapshot } = observation;
  const metadata = withoutManagedFields(
    await writeRecord(manager.kube, snapshot.ref, observation.stored, update, snapshot.object.metadata.uid),
  );
  const stored = { record: update.record, metadata };
  rememberRecord(manager, snapshot.ref, stored);
  return { ...observation, stored, snapshot: { ...snapshot, record: update.record } };
}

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

/** Removes the CRD's default from an externally managed object, which kstatus would otherwise wait for forever. */
export async function clearDefaultStatus({
  manager,
  adapter,
  snapshot: { object },
}: ManagerObservation): Promise<void> {
  const { observedGeneration, ...status } = object.status ?? {};
  if (observedGeneration === 0)
    informerOf(manager.caches, adapter.resource).put(
      await manager.kube.replaceStatus(adapter.resource, object, status),
    );
}
