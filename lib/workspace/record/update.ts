import { ANNOTATION } from "../../api/keys.ts";
import { canonical, sha256 } from "../../encoding/json.ts";
import { applyCause, currentPlan } from "../decide/apply.ts";
import { restoreAnswer } from "../decide/restore.ts";
import { ownState } from "../decide/state.ts";
import { type Defaults, defaultsOf } from "../inputs/effective-spec.ts";
import type { Rendered } from "../inputs/render.ts";
import { outputsTrusted, readOutputs } from "../outputs/read.ts";
import type { Snapshot } from "../snapshot.ts";
import type { InputsRecord, StoredInputs } from "./format.ts";

/** A record, with the text of the blobs that it may newly refer to. */
export interface Draft {
  record: InputsRecord;
  blobs: Record<string, string>;
}

function addBlob(blobs: Draft["blobs"], value: unknown): string {
  const text = canonical(value);
  const id = sha256(text).slice(0, 16);
  blobs[id] = text;
  return id;
}

export function storeInputs(blobs: Draft["blobs"], { files, bytes, image, hash, baseHash }: Rendered): StoredInputs {
  return { hash, baseHash, image, bytes, blob: addBlob(blobs, files) };
}

export function inheritedDefaults({ family, record }: Pick<Snapshot, "family" | "record">): Defaults | undefined {
  const { cluster, infraCluster } = family;
  if (!infraCluster) return record.family.defaults;
  return defaultsOf(infraCluster.spec, !cluster || cluster.metadata.deletionTimestamp !== undefined);
}

const HALF_DESTROYED = {
  ok: false,
  reason: "ApplyFailed",
  message: "A destroy had begun before the state was retained, so it is applied again.",
};

/** Drops what no longer bears on anything. */
function withoutTheSpent(snapshot: Snapshot): InputsRecord {
  const { record, object, desired } = snapshot;
  const deleting = object.metadata.deletionTimestamp !== undefined;
  const nothingToApply = ownState(snapshot) && desired?.rendered && !applyCause(snapshot);
  return {
    ...record,
    plan: nothingToApply ? undefined : currentPlan(snapshot),
    refused: nothingToApply ? undefined : record.refused,
    restore: restoreAnswer(snapshot),
    // The record of a deletion that ended in Retain may be taken up by an object that is not being deleted.
    destroySpec: deleting ? record.destroySpec : undefined,
    verdicts: {
      ...record.verdicts,
      destroy: deleting ? record.verdicts.destroy : undefined,
      apply: !deleting && record.verdicts.destroy ? HALF_DESTROYED : record.verdicts.apply,
      // What a driven apply failed to plan has been taken back.
      driven: snapshot.driven?.steps.length === 0 ? undefined : record.verdicts.driven,
      plan: nothingToApply || record.last?.operation === "apply" ? undefined : record.verdicts.plan,
    },
  };
}

function summaryOf(snapshot: Snapshot): InputsRecord["summary"] {
  if (snapshot.state.is === "unread") return snapshot.record.summary;
  const state = ownState(snapshot);
  if (!state?.stamp) return undefined;
  const { stamp, lineage, serial, resources, outputs, bytes, inputsHash } = state;
  return { stamp, lineage, serial, resources, outputs, bytes, inputsHash };
}

/** The record, brought up to date with what the snapshot shows. */
export function draftRecord(snapshot: Snapshot): Draft {
  const { role, record, family, policy, desired, object, now } = snapshot;
  const blobs: Draft["blobs"] = {};
  const state = ownState(snapshot);
  const reading = readOutputs(snapshot);
  const built = state && (state.inputsHash || state.resources > 0);
  // Old exports are better than none, which would keep every new machine waiting.
  const exported = outputsTrusted(snapshot) || (record.unverified && !record.exports) ? reading?.exported : undefined;
  return {
    blobs,
    record: {
      ...withoutTheSpent(snapshot),
      since: record.since ?? now,
      lineage: record.lineage ?? state?.lineage ?? object.metadata.annotations?.[ANNOTATION.lineage],
      serial: Math.max(record.serial ?? 0, state?.serial ?? 0),
      summary: summaryOf(snapshot),
      provisioned: reading?.provisioned ?? record.provisioned,
      identity: policy.identity,
      family: {
        cluster: family.clusterName,
        infraCluster: family.infraCluster?.metadata.name ?? record.family.infraCluster,
        defaults: inheritedDefaults(snapshot),
      },
      memory: role.remember?.(snapshot, reading).memory ?? record.memory,
      inputs: record.inputs ?? (built && desired?.rendered ? storeInputs(blobs, desired.rendered) : undefined),
      exports: exported ? addBlob(blobs, exported) : record.exports,
    },
  };
}
