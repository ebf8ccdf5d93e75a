import { ANNOTATION } from "../../api/keys.ts";
import type { StoredInputs } from "../record/format.ts";
import type { Backup, Snapshot } from "../snapshot.ts";
import { type Start, type Wait, wait } from "./decision.ts";
import { startOrWait } from "./preconditions.ts";
import { requestedRun } from "./requests.ts";
import { retainedByAnother, stateCondition } from "./state.ts";

/** The annotation's text, whether or not it names a backup. */
export function restoreRequest({ object }: Snapshot): string | undefined {
  return object.metadata.annotations?.[ANNOTATION.restoreState]?.trim();
}

export function requestedBackup(snapshot: Snapshot): Backup | undefined {
  const request = restoreRequest(snapshot);
  return request === undefined ? undefined : snapshot.backups.find(({ serial }) => String(serial) === request);
}

/** How the restore that the annotation asks for has ended, if it has. */
export function restoreResult(snapshot: Snapshot): Snapshot["record"]["restore"] {
  const { restore } = snapshot.record;
  return restore && String(restore.serial) === restoreRequest(snapshot) ? restore : undefined;
}

export function restoreDue(snapshot: Snapshot): Start | Wait | undefined {
  const { record, object, lock } = snapshot;
  const backup = requestedBackup(snapshot);
  const answer = restoreResult(snapshot);
  if (!backup || retainedByAnother(snapshot) || (answer && (answer.ok || requestedRun(snapshot) !== "retry")))
    return undefined;
  if (lock.is === "foreign")
    return wait("StateUnusable", stateCondition(snapshot)?.message ?? "", { wanted: "restore" });
  // Only the image's runtime is needed, so lost inputs do not stand in the way.
  const inputs: StoredInputs = record.inputs ?? {
    hash: "",
    baseHash: "",
    blob: "",
    bytes: 0,
    image: object.spec.source.image,
  };
  return startOrWait(snapshot, { op: "restore", reason: "RestoreRequested", inputs, backup });
}
