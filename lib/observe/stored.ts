import { STATE_PROTECTION } from "../api/keys.ts";
import { memoOf, type Observer, type StateDigest } from "../controllers/manager.ts";
import { fingerprint } from "../encoding/json.ts";
import type { Meta, Secret } from "../kube/builtin.ts";
import { intern } from "../kube/intern.ts";
import { bareMeta, isClaimed, statePartMeta } from "../state/parts.ts";
import { readState, type StoredState } from "../state/read.ts";
import { eachRecord, readRecord, type StoredRecord } from "../state/records.ts";
import type { InputsRecord } from "../workspace/record/format.ts";
import { inputsName, type Owner, type Ref, stagingName, stateName } from "../workspace/resources/names.ts";
import { workKey } from "./caches.ts";
import type { View } from "./context.ts";

export function rememberRecord(manager: Observer, ref: Ref, value: StoredRecord): void {
  const { ownSecrets } = manager.caches;
  if (value.metadata) ownSecrets.put({ metadata: value.metadata });
  memoOf(manager, workKey(ref)).record = { stamp: value.metadata?.resourceVersion, value: intern(value) };
}

/** A few lists, in place of one request for each object. What is missed or outdated is read when it is needed. */
export function preloadRecords(manager: Observer, namespace: string | undefined): Promise<void> {
  return eachRecord(manager.kube, namespace, (ref, value) => rememberRecord(manager, ref, value));
}

/** The record of this object, or of its cluster. */
export async function observeRecord({ manager, read }: View, ref: Ref): Promise<StoredRecord> {
  const stamp = read.get(manager.caches.ownSecrets, { namespace: ref.namespace, name: inputsName(ref) })?.metadata
    .resourceVersion;
  const { record: known } = memoOf(manager, workKey(ref));
  if (known && known.stamp === stamp) return known.value;
  const value = await readRecord(manager.kube, ref);
  rememberRecord(manager, ref, value);
  return value;
}

/** The record is no place for large outputs. */
const MAX_SUMMARY_BYTES = 16 * 1024;

function stampOf(lastJob: string | undefined, listed: Meta[]): string {
  return fingerprint([lastJob, listed.map(({ uid, resourceVersion }) => `${uid}/${resourceVersion}`).sort()]);
}

/** Whether no chore is left to do on the state's Secrets, so that a summary without them will do. */
function isSealed(owner: Owner, { parts, strays, staging }: StoredState): boolean {
  const sound = ({ metadata }: Secret, index: number): boolean =>
    Boolean(metadata.finalizers?.includes(STATE_PROTECTION)) && isClaimed(metadata, statePartMeta(owner, index).labels);
  return staging === "none" && strays.length === 0 && parts.every(sound);
}

function digestOf(owner: Owner, stored: StoredState, lastJob: string | undefined): StateDigest {
  const { content } = stored;
  const secrets = { parts: stored.parts.map(bareMeta), strays: stored.strays.map(bareMeta) };
  if (content.is !== "read") return { view: content, ...secrets };
  const { packed: _packed, checksum: _checksum, ...view } = content;
  const keepable = isSealed(owner, stored) && JSON.stringify(view.outputs).length <= MAX_SUMMARY_BYTES;
  return { view: { ...view, stamp: keepable ? stampOf(lastJob, secrets.parts) : undefined }, ...secrets };
}

/** Unpacks the state only when one of its Secrets has changed, or a run has ended that the caches may not show yet. */
export async function observeState(
  { manager, key }: View,
  ref: Owner,
  summary: InputsRecord["summary"],
  lastJob: string | undefined,
): Promise<StateDigest> {
  const { stateSecrets, ownSecrets } = manager.caches;
  const listed = [...stateSecrets.by("key", key), ...ownSecrets.by("key", key)]
    .map(({ metadata }) => metadata)
    .filter(({ name }) => name.startsWith(stateName(ref)) || name.startsWith(stagingName(ref)));
  const stamp = stampOf(lastJob, listed);
  const memo = memoOf(manager, key);
  if (memo.state?.stamp === stamp) return memo.state.value;
  if (summary?.stamp === stamp) return { view: { is: "read", ...summary }, parts: [], strays: [] };
  const names = listed.map(({ name }) => name);
  memo.state = { stamp, value: intern(digestOf(ref, await readState(manager.kube, ref, names), lastJob)) };
  return memo.state.value;
}
