import { STATE_PROTECTION } from "../api/keys.ts";
import { fingerprint } from "../encoding/json.ts";
import { ownerOf } from "../kinds/index.ts";
import type { Secret } from "../kube/builtin.ts";
import { Packer } from "../kube/packer.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import { isClaimed, statePartMeta, withoutManagedFields } from "../state/parts.ts";
import { readState, type StoredState } from "../state/read.ts";
import { eachRecord, readRecord, type StoredRecord } from "../state/records.ts";
import type { WorkspaceRecord } from "../workspace/record/format.ts";
import { inputsName, stagingName, stateName, type WorkspaceRef } from "../workspace/resources/names.ts";
import { workKey } from "./caches.ts";
import type { ObserveContext } from "./context.ts";
import type { Observer, StateSecrets } from "./observer.ts";
import { readCacheOf } from "./observer.ts";

const records = new Packer<StoredRecord>();

export function rememberRecord(manager: Observer, ref: WorkspaceRef, value: StoredRecord): void {
  const { ownSecrets } = manager.caches;
  if (value.metadata) ownSecrets.put({ metadata: value.metadata });
  readCacheOf(manager, workKey(ref)).record = records.pack(value);
}

/** A few lists, in place of one request for each object. What is missed or outdated is read when it is needed. */
export function preloadRecords(manager: Observer, namespace: string | undefined): Promise<void> {
  const scope = { namespace, shard: manager.caches.shard?.name };
  return eachRecord(manager.kube, scope, ownerOf, (ref, value) => rememberRecord(manager, ref, value));
}

/** The record of this object, or of its cluster. */
export async function observeRecord(
  { manager, read }: Pick<ObserveContext, "manager" | "read">,
  ref: WorkspaceRef,
): Promise<StoredRecord> {
  const stamp = read.get(manager.caches.ownSecrets, { namespace: ref.namespace, name: inputsName(ref) })?.metadata
    .resourceVersion;
  const { record } = readCacheOf(manager, workKey(ref));
  const known = record && records.unpack(record);
  // A shard's cache says nothing of a record that lacks its label.
  if (known && known.metadata?.resourceVersion === stamp && (stamp || !manager.caches.shard)) return known;
  const value = await readRecord(manager.kube, ref);
  rememberRecord(manager, ref, value);
  return value;
}

/** The record is no place for large outputs. */
const MAX_SUMMARY_BYTES = 16 * 1024;

function stampOf(lastJob: string | undefined, listed: ObjectMeta[]): string {
  return fingerprint([lastJob, listed.map(({ uid, resourceVersion }) => `${uid}/${resourceVersion}`).sort()]);
}

/** Whether nothing is left to write to the state's Secrets, so that a summary without them will do. */
function isProtected(owner: WorkspaceRef, { parts, strays, staging }: StoredState): boolean {
  const sound = ({ metadata }: Secret, index: number): boolean =>
    Boolean(metadata.finalizers?.includes(STATE_PROTECTION)) && isClaimed(metadata, statePartMeta(owner, index).labels);
  return staging === "none" && strays.length === 0 && parts.every(sound);
}

function withoutContent(owner: WorkspaceRef, stored: StoredState, lastJob: string | undefined): StateSecrets {
  const { content } = stored;
  const secrets = { parts: stored.parts.map(withoutManagedFields), strays: stored.strays.map(withoutManagedFields) };
  if (content.is !== "read") return { view: content, ...secrets };
  const { packed: _packed, checksum: _checksum, ...view } = content;
  const keepable = isProtected(owner, stored) && JSON.stringify(view.outputs).length <= MAX_SUMMARY_BYTES;
  return { view: { ...view, stamp: keepable ? stampOf(lastJob, secrets.parts) : undefined }, ...secrets };
}

/** Unpacks the state only when one of its Secrets has changed, or a run has ended that the caches may not show yet. */
export async function observeState(
  { manager, key }: ObserveContext,
  ref: WorkspaceRef,
  summary: WorkspaceRecord["summary"],
  lastJob: string | undefined,
): Promise<StateSecrets> {
  const { stateSecrets, ownSecrets } = manager.caches;
  const listed = [...stateSecrets.by("key", key), ...ownSecrets.by("key", key)]
    .map(({ metadata }) => metadata)
    .filter(({ name }) => name.startsWith(stateName(ref)) || name.startsWith(stagingName(ref)));
  const stamp = stampOf(lastJob, listed);
  const cache = readCacheOf(manager, key);
  if (summary?.stamp === stamp) {
    cache.state = undefined;
    return { view: { is: "read", ...summary }, parts: [], strays: [] };
  }
  if (cache.state?.stamp === stamp) return cache.state.value;
  const names = listed.map(({ name }) => name);
  cache.state = { stamp, value: withoutContent(ref, await readState(manager.kube, ref, names), lastJob) };
  return cache.state.value;
}
