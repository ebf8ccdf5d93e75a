import { ANNOTATION } from "../../api/keys.ts";
import { canonicalJson, sha256 } from "../../encoding/json.ts";
import { applyReason, currentPlan } from "../decide/apply.ts";
import { restoreResult } from "../decide/restore.ts";
import { ownState } from "../decide/state.ts";
import type { RenderedInputs } from "../inputs/render.ts";
import { kindStatusOf, outputsTrusted, readOutputs } from "../outputs/read.ts";
import type { Snapshot } from "../snapshot.ts";
import { recoveryProgress } from "../store/recovery.ts";
import type { StoredInputs, WorkspaceRecord } from "./format.ts";

/** A record, with the text of the blobs that it may newly refer to. */
export interface RecordUpdate {
  record: WorkspaceRecord;
  blobs: Record<string, string>;
}

function addBlob(blobs: RecordUpdate["blobs"], value: unknown): string {
  const text = canonicalJson(value);
  const id = sha256(text).slice(0, 16);
  blobs[id] = text;
  return id;
}

export function storeInputs(
  blobs: RecordUpdate["blobs"],
  { files, bytes, image, hash, baseHash }: RenderedInputs,
): StoredInputs {
  return { hash, baseHash, image, bytes, blob: addBlob(blobs, files) };
}

const isGoHash = (inputsHash: string | undefined): boolean => inputsHash?.startsWith("h1:") === true;

const HALF_DESTROYED = {
  ok: false,
  reason: "ApplyFailed",
  message: "A destroy had begun before the state was retained, so it is applied again.",
};

/** Drops what no longer bears on anything. */
function withoutObsolete(snapshot: Snapshot): WorkspaceRecord {
  const { record, object, desired } = snapshot;
  const deleting = object.metadata.deletionTimestamp !== undefined;
  const nothingToApply = ownState(snapshot) && desired?.rendered && !applyReason(snapshot);
  return {
    ...record,
    plan: nothingToApply ? undefined : currentPlan(snapshot),
    refused: nothingToApply ? undefined : record.refused,
    restore: restoreResult(snapshot),
    // The record of a deletion that ended in Retain may be taken up by an object that is not being deleted.
    destroySpec: deleting ? record.destroySpec : undefined,
    verdicts: {
      ...record.verdicts,
      destroy: deleting ? record.verdicts.destroy : undefined,
      apply: !deleting && record.verdicts.destroy ? HALF_DESTROYED : record.verdicts.apply,
      // The failure of a driven apply no longer matters once its change has been reverted.
      driven: snapshot.driven?.steps.length === 0 ? undefined : record.verdicts.driven,
      plan: nothingToApply || record.last?.operation === "apply" ? undefined : record.verdicts.plan,
    },
  };
}

function summaryOf(snapshot: Snapshot): WorkspaceRecord["summary"] {
  if (snapshot.state.is === "unread") return snapshot.record.summary;
  const state = ownState(snapshot);
  if (!state?.stamp) return undefined;
  const { stamp, lineage, serial, resources, outputs, bytes, inputsHash } = state;
  return { stamp, lineage, serial, resources, outputs, bytes, inputsHash };
}

/** The record, brought up to date with what the snapshot shows. */
export function updateRecord(snapshot: Snapshot): RecordUpdate {
  const { record, recordedOwners, effective, desired, object, now } = snapshot;
  const blobs: RecordUpdate["blobs"] = {};
  const state = ownState(snapshot);
  const outputs = readOutputs(snapshot);
  const built = state && (state.inputsHash || state.resources > 0);
  // Old exports are better than none, which would keep every new machine waiting.
  const exported = outputsTrusted(snapshot) || (record.unverified && !record.exports) ? outputs?.exported : undefined;
  return {
    blobs,
    record: {
      ...withoutObsolete(snapshot),
      ...recoveryProgress(snapshot),
      // If the Go provider's input Secrets were deleted, only the form of the state's hash shows that it ran the object.
      ...(record.since === undefined && isGoHash(state?.inputsHash) && { restored: true, fromGo: record.fromGo ?? {} }),
      since: record.since ?? now,
      lineage: record.lineage ?? state?.lineage ?? object.metadata.annotations?.[ANNOTATION.lineage],
      serial: Math.max(record.serial ?? 0, state?.serial ?? 0),
      summary: summaryOf(snapshot),
      provisioned: outputs?.provisioned ?? record.provisioned,
      identity: effective.identity,
      family: recordedOwners,
      memory: kindStatusOf(snapshot).memory ?? record.memory,
      inputs: record.inputs ?? (built && desired?.rendered ? storeInputs(blobs, desired.rendered) : undefined),
      exports: exported ? addBlob(blobs, exported) : record.exports,
    },
  };
}
