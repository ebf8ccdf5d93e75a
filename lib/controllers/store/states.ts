import { LABEL } from "../../api/keys.ts";
import { sample } from "../../catalog/metrics.ts";
import { fingerprint } from "../../encoding/json.ts";
import type { ExportItem } from "../../export/items.ts";
import { toExportItem, withPlainPin } from "../../export/items.ts";
import { adapterOf } from "../../kinds/index.ts";
import type { Secret } from "../../kube/builtin.ts";
import { secrets } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { keyOf } from "../../kube/resource.ts";
import { findObject } from "../../observe/caches.ts";
import { UNTRACKED } from "../../observe/dependencies.ts";
import { passesFilter } from "../../observe/manager-info.ts";
import { isFullyCached, listedCaches } from "../../observe/shard.ts";
import { observeRecord } from "../../observe/stored.ts";
import { splitIntoParts } from "../../state/codec.ts";
import { partSecret, statePartMeta } from "../../state/parts.ts";
import type { ReadableState } from "../../state/read.ts";
import { readState } from "../../state/read.ts";
import { blobKey, recordIn } from "../../state/records.ts";
import { StoreConflict, StoreError } from "../../store/bucket.ts";
import { stateFolder } from "../../store/client.ts";
import { cleanupStarted } from "../../workspace/decide/deletion.ts";
import type { WorkspaceRecord } from "../../workspace/record/format.ts";
import { blobsOf } from "../../workspace/record/format.ts";
import type { WorkspaceRef } from "../../workspace/resources/names.ts";
import { inputsName, overflowName, workspaceRef } from "../../workspace/resources/names.ts";
import { conflictWith, ownClaim } from "../../workspace/store/verdict.ts";
import type { Manager } from "../manager.ts";
import type { StoreConnection } from "./connection.ts";
import { configuredStore } from "./controller.ts";
import type { Backlog } from "./indexes.ts";
import { CachedIndex, stateRefIn } from "./indexes.ts";

/** A run writes its state and its record in quick succession. */
const SETTLE = 500;
const AGAIN = 1000;
const WHILE_DOWN = 30_000;

/** The Job of an apply whose work the state may lack. */
const applyingIn = ({ run, outcomeUnknown }: WorkspaceRecord): string | undefined =>
  run?.op === "apply" ? run.job : outcomeUnknown?.job;

/** What of a record is worth a new copy. A check that finds nothing is not. */
function essenceOf(record: WorkspaceRecord): unknown {
  const { inputs, previous, exports, provisioned, memory, family, outcomeUnknown, restored, verdicts } = record;
  return [inputs, previous, exports, provisioned, memory, family, outcomeUnknown, restored, verdicts.apply?.ok];
}

interface StateToCopy {
  items: ExportItem[];
  record: WorkspaceRecord;
  state: ReadableState;
  uid: string;
}

/** The record is read first, so that one without a run comes with all that the run stored. */
async function readForCopy(kube: Kube, ref: WorkspaceRef): Promise<StateToCopy | undefined> {
  const get = (name: string): Promise<Secret | undefined> => kube.get(secrets, { namespace: ref.namespace, name });
  const main = await get(inputsName(ref));
  const record = recordIn(main);
  const { content: state } = await readState(kube, ref);
  const { resource } = adapterOf(ref.kind);
  const object = await kube.get(resource, ref);
  if (!main || !record || !object || state.is !== "read" || state.lineage !== record.lineage) return undefined;
  if (main.metadata.labels?.[LABEL.retainedFrom] || cleanupStarted(object)) return undefined;
  const overflowing = blobsOf(record).filter((id) => !main.data?.[blobKey(id)]);
  const overflow = await Promise.all(overflowing.map((id) => get(overflowName(ref, id))));
  const parts = splitIntoParts(state.packed).map((part, at) =>
    partSecret(statePartMeta(ref, at, state.inputsHash), part),
  );
  const kept = [main, ...overflow, ...parts].flatMap((secret) => (secret ? toExportItem(secrets, secret) : []));
  return {
    items: [...kept, toExportItem(resource, withPlainPin(object))],
    record,
    state,
    uid: object.metadata.uid ?? "",
  };
}

/** Copies each new state, with its record, to the store. */
export class StateCopier {
  private readonly due = new Map<string, { since: number; error?: string }>();

  constructor(
    private readonly manager: Manager,
    private readonly connection: StoreConnection,
  ) {}

  note(key: string): void {
    this.due.getOrInsert(key, { since: this.manager.now() });
  }

  backlog(): Backlog {
    const [oldest] = this.due.values();
    return { since: oldest?.since, error: this.due.values().find(({ error }) => error)?.error };
  }

  /** A failure is tried again by the queue. While the store does not answer, all wait until it does. */
  async reconcile(key: string): Promise<number | undefined> {
    const { manager, connection, due } = this;
    const entry = due.getOrInsert(key, { since: manager.now() });
    if (manager.now() < entry.since + SETTLE) return entry.since + SETTLE - manager.now();
    try {
      const done = await this.copy(key);
      if (done) due.delete(key);
      return done ? undefined : AGAIN;
    } catch (error) {
      if (error instanceof StoreConflict) return AGAIN;
      if (!(error instanceof StoreError)) throw error;
      const found = findObject(manager.caches, key);
      entry.error = `${found?.adapter.kind} ${found && keyOf(found.object.metadata)}: ${error.message}`;
      // The store's return wakes only the objects that still exist.
      if (!connection.client) return WHILE_DOWN;
      connection.onTrouble();
      throw error;
    }
  }

  /** Returns false if it must be tried again soon. */
  private async copy(key: string): Promise<boolean> {
    const { manager, connection } = this;
    const { kube, caches, scope, now } = manager;
    const found = findObject(caches, key);
    if (!found || !configuredStore(caches) || !passesFilter(scope, found.object.metadata)) return true;
    const { metadata } = found.object;
    const own = workspaceRef(found.adapter, metadata);
    const { record: cached } = await observeRecord({ manager, read: UNTRACKED }, own);
    const workspace = { ...own, cluster: cached?.family.cluster };
    const ref = stateRefIn(workspace);
    if (!cached?.lineage || !ref) return true;
    const clusterUid = caches.clusters.get({ namespace: ref.namespace, name: ref.cluster })?.metadata.uid;
    const claim = ownClaim({ object: found.object, clusterUid });
    // A claim brings it back here.
    if (!claim || (await connection.ownerOf(ref)).value?.uid !== claim) return true;

    // Before the record, so that this write fails if an apply has been announced since.
    const index = new CachedIndex(manager, connection, ref, metadata.uid);
    const before = await index.read();
    const { stateSecrets } = isFullyCached(caches, own) ? caches : await listedCaches(manager, own);
    const versions = [...stateSecrets.by("key", key)].map(({ metadata }) => [metadata.uid, metadata.resourceVersion]);
    const client = await connection.use(async (client) => client);
    const stamp = fingerprint([client.sealer.id, versions.sort(), essenceOf(cached)]);
    if (before.value?.stamp === stamp && before.value.applying === applyingIn(cached)) return true;
    const read = await readForCopy(kube, workspace);
    // What cannot be read is being written, and that brings it back here, or is lost, and the last copy must stay.
    if (!read || (before.value?.ended && before.value.uid === read.uid)) return true;
    if (read.uid !== metadata.uid) return false;
    const { record, state, uid } = read;
    const { lineage, serial, resources } = state;
    const conflict = conflictWith(before.value, { uid, lineage, serial, restored: record.restored });
    if (conflict && (await index.reread()).etag !== before.etag) return false;
    if (conflict) throw new StoreError(`the store has ${conflict}`);
    if (!(await connection.confirmOwner(ref, claim, false))) return true;
    const copy = { ...(await client.writeCopy(stateFolder(ref), read.items, now())), lineage, serial, resources };
    const copies = [copy, ...(before.value?.copies ?? [])];
    await index.write(client, { version: 1, stamp, uid, lineage, copies, applying: applyingIn(record) }, before, now());
    manager.metrics.add(sample("captf_state_store_copies_total", { kind: ref.kind }));
    return true;
  }
}
