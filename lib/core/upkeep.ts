import { ANNOTATION, finalizerOf, LABEL } from "../api/keys.ts";
import type { Notice } from "../catalog/events.ts";
import { ownerProblem } from "./family.ts";
import type { Rendered } from "./inputs.ts";
import { canonical, sha256 } from "./json.ts";
import { labelValue } from "./names.ts";
import { type Defaults, defaultsOf } from "./policy.ts";
import { readOutputs } from "./reading.ts";
import type { InputsRecord, StoredInputs } from "./record.ts";
import type { Snapshot } from "./snapshot.ts";
import { ownState } from "./state-verdict.ts";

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

/** The record, brought up to date with what the snapshot shows. */
export function draftRecord(snapshot: Snapshot): Draft {
  const { role, record, family, policy, desired, object } = snapshot;
  const blobs: Draft["blobs"] = {};
  const state = ownState(snapshot);
  const reading = readOutputs(snapshot);
  const built = state && (state.inputsHash || state.resources > 0);
  // A failed apply writes outputs too, and a destroy empties them.
  const trusted = record.verdicts.apply?.ok !== false && !object.metadata.deletionTimestamp;
  return {
    blobs,
    record: {
      ...record,
      // The record of a deletion that ended in Retain is taken up by an object that is not being deleted.
      ...(!object.metadata.deletionTimestamp && {
        destroySpec: undefined,
        verdicts: { ...record.verdicts, destroy: undefined },
      }),
      lineage: record.lineage ?? state?.lineage ?? object.metadata.annotations?.[ANNOTATION.lineage],
      provisioned: reading?.provisioned ?? record.provisioned,
      identity: policy.identity,
      family: {
        cluster: family.clusterName,
        infraCluster: family.infraCluster?.metadata.name ?? record.family.infraCluster,
        defaults: inheritedDefaults(snapshot),
      },
      memory: role.remember?.(snapshot).memory ?? record.memory,
      inputs: record.inputs ?? (built && desired?.rendered ? storeInputs(blobs, desired.rendered) : undefined),
      exports: trusted && reading?.exports !== undefined ? addBlob(blobs, reading.exports) : record.exports,
    },
  };
}

function changed(
  current: Record<string, string> = {},
  wanted: Record<string, string | null | undefined>,
): object | undefined {
  const entries = Object.entries(wanted).filter(
    ([key, value]) => value !== undefined && value !== (current[key] ?? null),
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The merge patch that brings the object's own marks and written-back fields up to date, if any is due. */
export function objectPatch(snapshot: Snapshot): { metadata: object; spec?: object; notice?: Notice } | undefined {
  const { role, object, family, record, run } = snapshot;
  const { finalizers = [], deletionTimestamp, annotations: marks, labels: tags } = object.metadata;
  const finalizer = finalizerOf(role.kind);
  const writeBack = deletionTimestamp ? undefined : readOutputs(snapshot)?.writeBack;
  const owned = !ownerProblem(role, object, family);
  const metadata = {
    finalizers: deletionTimestamp || finalizers.includes(finalizer) ? undefined : [...finalizers, finalizer],
    labels: changed(tags, { [LABEL.clusterName]: owned ? labelValue(family.clusterName ?? "") : undefined }),
    annotations: changed(marks, {
      ...role.remember?.(snapshot).annotations,
      ...writeBack?.annotations,
      [ANNOTATION.lineage]: record.lineage,
      [ANNOTATION.blockMove]: run ? "true" : null,
    }),
  };
  if (!writeBack && Object.values(metadata).every((part) => part === undefined)) return undefined;
  return { metadata, spec: writeBack?.spec, notice: writeBack?.notice };
}
