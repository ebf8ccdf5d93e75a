import { ANNOTATION } from "../../api/keys.ts";
import { WORKLOADS, type Workload } from "../../api/kinds.ts";
import type { Finding } from "../../catalog/conditions.ts";
import { hasAnnotation } from "../../kinds/owners.ts";
import { cachesOf } from "../../observe/caches.ts";
import { type Observation, outdated } from "../../observe/index.ts";
import { rememberRecord } from "../../observe/stored.ts";
import { bareMeta } from "../../state/parts.ts";
import { writeRecord } from "../../state/records.ts";
import type { Draft } from "../../workspace/record/update.ts";
import type { Report } from "../../workspace/report/report.ts";

/** An action was refused for a cause that one of the object's conditions can name. */
export class Setback extends Error {
  constructor(readonly finding: Finding) {
    super(finding.message);
  }
}

export function tell({ manager, snapshot }: Observation, ...reports: Report[]): void {
  manager.report(WORKLOADS[snapshot.role.kind].resource, snapshot.object, ...reports);
}

/** Fails with 409 if the object is no longer the one that was observed. */
export async function patchObject(
  { manager, snapshot }: Observation,
  { metadata, spec }: { metadata: object; spec?: object },
  object = snapshot.object,
): Promise<Workload> {
  const { objects } = cachesOf(manager.caches, snapshot.role.kind);
  const patch = { metadata: { ...metadata, resourceVersion: object.metadata.resourceVersion }, spec };
  return objects.put(await manager.kube.patch(objects.resource, object.metadata, patch));
}

/** A create is conditional on nothing, so neither it nor the write that confirms it may be for an object that has gone. */
export async function mayBeLetGo(observation: Observation): Promise<boolean> {
  const { metadata } = observation.stored;
  return (!metadata || hasAnnotation({ metadata }, ANNOTATION.createdFor)) && outdated(observation);
}

/** Returns the observation as it is after the write, so that another can follow. */
export async function saveRecord(observation: Observation, draft: Draft): Promise<Observation> {
  const { manager, snapshot } = observation;
  const metadata = bareMeta(
    await writeRecord(manager.kube, snapshot.ref, observation.stored, draft, snapshot.object.metadata.uid),
  );
  const stored = { record: draft.record, metadata };
  rememberRecord(manager, snapshot.ref, stored);
  return { ...observation, stored, snapshot: { ...snapshot, record: draft.record } };
}
