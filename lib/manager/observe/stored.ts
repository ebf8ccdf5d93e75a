import { inputsName, type Ref, stagingName, stateName } from "../../core/names.ts";
import type { InputsRecord } from "../../core/record.ts";
import { bareMeta } from "../../state/parts.ts";
import { readState } from "../../state/read.ts";
import { readRecord, type StoredRecord } from "../../state/records.ts";
import { workKey } from "../caches.ts";
import { memoOf, type Observer, type StateDigest } from "../context.ts";
import type { View } from "./view.ts";

export function rememberRecord(manager: Observer, ref: Ref, value: StoredRecord): void {
  const { ownSecrets } = manager.caches;
  if (value.metadata) ownSecrets.put({ metadata: value.metadata });
  memoOf(manager, workKey(ref)).record = { stamp: value.metadata?.resourceVersion, value };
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

/** Unpacks the state only when one of its Secrets has changed, or a run has ended that the caches may not show yet. */
export async function observeState(
  { manager, ref, key }: View,
  record: InputsRecord,
  lastJob = record.last?.job,
): Promise<StateDigest> {
  const { stateSecrets, ownSecrets } = manager.caches;
  const listed = [...stateSecrets.by("key", key), ...ownSecrets.by("key", key)]
    .map(({ metadata }) => metadata)
    .filter(({ name }) => name.startsWith(stateName(ref)) || name.startsWith(stagingName(ref)));
  const stamp = [lastJob, ...listed.map(({ resourceVersion }) => resourceVersion).sort()].join();
  const memo = memoOf(manager, key);
  if (memo.state?.stamp === stamp) return memo.state.value;
  const { content, parts, strays } = await readState(
    manager.kube,
    ref,
    listed.map(({ name }) => name),
  );
  const secrets = { parts: parts.map(bareMeta), strays: strays.map(bareMeta) };
  if (content.is === "read") {
    const { raw: _raw, packed: _packed, ...view } = content;
    memo.state = { stamp, value: { view, ...secrets } };
  } else memo.state = { stamp, value: { view: content, ...secrets } };
  return memo.state.value;
}
