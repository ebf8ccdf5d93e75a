import { ANNOTATION } from "../../api/keys.ts";
import { STATE_STORE_NAME, stateStores } from "../../api/schemas/state-store.ts";
import { newEvent } from "../../catalog/events.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { packedState } from "../../export/bundle.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { workKey } from "../../observe/caches.ts";
import { readLive } from "../../observe/context.ts";
import { isOutdated } from "../../observe/index.ts";
import { invalidateStored } from "../../observe/observer.ts";
import { clusterObjectsInAllShards } from "../../observe/shard.ts";
import { emptyState, packState } from "../../state/codec.ts";
import { readState } from "../../state/read.ts";
import { blobsIn } from "../../state/records.ts";
import { writeState } from "../../state/write.ts";
import { StoreConflict, StoreError } from "../../store/bucket.ts";
import type { ClusterRef, StateRef } from "../../store/client.ts";
import type { Finalize } from "../../workspace/decide/decision.ts";
import { knownLineage, ownState, retainedByAnother } from "../../workspace/decide/state.ts";
import type { Run } from "../../workspace/record/format.ts";
import type { Snapshot } from "../../workspace/snapshot.ts";
import type { ClusterOwner, StateIndex } from "../../workspace/store/format.ts";
import { newestCopy } from "../../workspace/store/format.ts";
import { recoveredRecord } from "../../workspace/store/recovery.ts";
import type { ClaimRight, StoreAnswer } from "../../workspace/store/verdict.ts";
import {
  conflictWith,
  isUnbuilt,
  judgeStore,
  mayClaim,
  ownClaim,
  wasTakenOver,
  withoutStore,
} from "../../workspace/store/verdict.ts";
import type { Manager, ManagerObservation } from "../manager.ts";
import { configuredStore } from "../store/controller.ts";
import type { ManagedStore } from "../store/indexes.ts";
import { CachedIndex, stateRefIn } from "../store/indexes.ts";
import { emit, saveRecord } from "./writes.ts";

const MAX_CONFLICTS = 3;
const HELD_BY_INDEX = ["StoreAhead", "RetainedInStore"];

interface StoreUse {
  store: ManagedStore;
  ref: StateRef;
}

function storeUseOf({ manager: { caches, store }, snapshot }: ManagerObservation): StoreUse | undefined {
  const ref = stateRefIn(snapshot.ref);
  return store && ref && configuredStore(caches) && { store, ref };
}

const indexOf = ({ manager, snapshot }: ManagerObservation, { store, ref }: StoreUse): CachedIndex =>
  new CachedIndex(manager, store.connection, ref, snapshot.object.metadata.uid);

/** A new object must not win the cluster back for those that were taken over. Their states are out of date. */
async function clusterWasTakenOver(
  manager: Manager,
  ref: ClusterRef,
  claim: string,
  owner: ClusterOwner | null,
): Promise<boolean> {
  return (await clusterObjectsInAllShards(manager, ref.namespace, ref.cluster)).some((object) =>
    wasTakenOver(object, object.status?.initialization?.provisioned === true, claim, owner),
  );
}

function claimCluster(
  { manager, snapshot }: ManagerObservation,
  { store, ref }: StoreUse,
  claim: string,
): Promise<void> {
  const may = async (owner: ClusterOwner | null): Promise<ClaimRight> => {
    const right = mayClaim(snapshot, owner);
    return right && !(await clusterWasTakenOver(manager, ref, claim, owner)) ? right : undefined;
  };
  // A Cluster that only the cache still has must not take the name from its successor. The objects of one that has been
  // paused since would not note the claim, and a move could not hand it over.
  return store.connection.claim(ref, claim, may, async () => {
    const live = await readLive({ manager, ref: snapshot.ref }, manager.caches.clusters, ref.cluster);
    return !live || (live.metadata.uid === claim && !live.spec?.paused);
  });
}

/** Claims the cluster on the way, if the object may. */
async function askStore(observation: ManagerObservation, use: StoreUse, live: boolean): Promise<StoreAnswer> {
  const { snapshot } = observation;
  const { connection, tombstones } = use.store;
  const claim = ownClaim(snapshot);
  const answer = (more: StoreAnswer): StoreAnswer => ({ ...more, owner: connection.knownOwner(use.ref)?.value });
  try {
    const { value: known } = await connection.ownerOf(use.ref);
    // A takeover may just have given it a state to destroy.
    if (live && known?.uid !== claim && !knownLineage(snapshot)) await connection.readOwner(use.ref);
    if (claim && !connection.fault && !tombstones.waiting) await claimCluster(observation, use, claim);
    const cached = indexOf(observation, use);
    let { value: index } = await cached.read();
    // Another manager, or a person, may have written the index since.
    if (connection.client && HELD_BY_INDEX.includes(judgeStore(snapshot, answer({ index })).condition.reason))
      index = await cached.reread().then(
        ({ value }) => value,
        () => index,
      );
    return answer({
      index,
      fault: connection.fault ?? (tombstones.waiting ? "it has yet to hear of deletions" : undefined),
    });
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    return answer({ fault: error.message });
  }
}

/** The observation, with what the store says of the object. While that is paused, a move may be under way, and nothing is claimed. */
export async function withStore(
  observation: ManagerObservation,
  wake: () => void,
  live = false,
): Promise<ManagerObservation> {
  const { snapshot } = observation;
  const use = storeUseOf(observation);
  const giving = (store: Snapshot["store"]): ManagerObservation => ({
    ...observation,
    snapshot: { ...snapshot, store },
  });
  if (!use) return giving(withoutStore(snapshot));
  if (snapshot.paused || hasAnnotation(snapshot.object, ANNOTATION.managedBy)) return observation;
  const answer = await askStore(observation, use, live);
  const verdict = judgeStore(snapshot, answer);
  const building =
    isUnbuilt(snapshot) && snapshot.desired?.rendered && !verdict.take && verdict.condition.status === "True";
  // Or a rebuild would have its state, and no object to give that to.
  if (!building || use.store.objects.covers(snapshot.object, use.ref, wake, observation.owners.owner))
    return giving(verdict);
  return giving({
    ...judgeStore(snapshot, { ...answer, fault: "the cluster's objects are being copied" }),
    awaitsCopy: true,
  });
}

/** A cache that lags must not pass for no store. */
export async function storeIsCurrent({ manager: { kube, caches }, snapshot }: ManagerObservation): Promise<boolean> {
  if (snapshot.store || !isUnbuilt(snapshot)) return true;
  const found = await kube.get(stateStores, { name: STATE_STORE_NAME });
  if (found) caches.stores.put(found);
  return !found;
}

/** Returns false if the store has a state that this one must not replace. */
async function announceApply(observation: ManagerObservation, use: StoreUse, job: string): Promise<boolean> {
  const { manager, snapshot } = observation;
  const { lineage = "", restored } = snapshot.record;
  const { uid = "" } = snapshot.object.metadata;
  const index = indexOf(observation, use);
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const found = await index.read();
    if (conflictWith(found.value, { uid, lineage, restored, serial: ownState(snapshot)?.serial ?? 0 })) return false;
    const next = {
      version: 1,
      copies: [],
      ...found.value,
      uid,
      lineage,
      applying: job,
      ended: undefined,
    } satisfies StateIndex;
    try {
      await use.store.connection.use((client) => index.write(client, next, found, manager.now()));
      return true;
    } catch (error) {
      if (!(error instanceof StoreConflict)) throw error;
    }
  }
  return false;
}

/**
 * Whether the recorded run may get its Job. An apply is announced in the store first, and the owner is read again after
 * that. So whoever takes over either sees the apply, or stops it. Only a first apply needs an answer.
 */
export async function clearedByStore(observation: ManagerObservation, { op, job }: Run): Promise<boolean> {
  const use = storeUseOf(observation);
  if (!use) return true;
  const { snapshot } = observation;
  const first = op === "apply" && isUnbuilt(snapshot);
  const owns = (firstApply: boolean): Promise<boolean> =>
    use.store.connection.confirmOwner(use.ref, ownClaim(snapshot), firstApply);
  try {
    if (!(await owns(false))) return false;
    if (op === "apply") return (await announceApply(observation, use, job)) && (await owns(first));
    if (op !== "destroy") return true;
    const index = indexOf(observation, use);
    index.forget();
    const state = ownState(snapshot);
    const own = { uid: snapshot.object.metadata.uid, restored: snapshot.record.restored };
    return !(state && conflictWith((await index.read()).value, { ...state, ...own }));
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    const owner = use.store.connection.knownOwner(use.ref)?.value;
    return !first && (!owner || owner.uid === ownClaim(snapshot));
  }
}

/** Gives the object the record and the state of the newest copy. The record goes first, so a write that is cut short is taken up again. */
export async function takeState(observation: ManagerObservation): Promise<void> {
  const { manager, snapshot } = observation;
  const use = storeUseOf(observation);
  if (!use) return;
  const { connection, tombstones } = use.store;
  // The last leader may have left one since this manager looked.
  await connection.use((client) => tombstones.deliver(client));
  const cached = indexOf(observation, use);
  cached.forget();
  const found = await cached.read();
  const index = found.value;
  if (!jsonEqual(index, snapshot.store?.take) || !index) return;
  // A retained state becomes live first, or another Cluster could still find the name free.
  if (index.ended) {
    const adopted = { ...index, uid: snapshot.object.metadata.uid ?? "", ended: undefined };
    if (!(await isOutdated(observation)))
      await connection.use((client) => cached.write(client, adopted, found, manager.now()));
    return cached.forget();
  }
  const copy = newestCopy(index);
  const bundle = copy && (await connection.use((client) => client.readStateCopy(use.ref, copy)));
  const stored = await readState(manager.kube, snapshot.ref);
  // The cache may not show yet that the state is there, or that the object is gone.
  if (stored.content.is === "read" || (await isOutdated(observation)))
    return invalidateStored(manager, workKey(snapshot.ref));
  const blobs = await blobsIn([...(bundle?.secrets.record ?? []), ...(bundle?.secrets.overflow ?? [])]);
  await saveRecord(observation, { record: recoveredRecord(bundle?.record, index), blobs });
  const packed = bundle ? packedState(bundle) : await packState(emptyState(index.lineage));
  await writeState(manager.kube, snapshot.ref, stored, { packed, inputsHash: bundle?.version?.inputsHash });
  invalidateStored(manager, workKey(snapshot.ref));
  const what = copy ? `serial ${copy.serial} of the state, copied at ${copy.takenAt},` : "an empty state";
  emit(observation, newEvent("StateRecovered", `Took ${what} from the store.`));
}

export async function leaveTombstone(observation: ManagerObservation, { stored }: Finalize): Promise<void> {
  const use = storeUseOf(observation);
  const { snapshot } = observation;
  const { object, record } = snapshot;
  const [lineage, claim] = [knownLineage(snapshot), ownClaim(snapshot)];
  if (!use || !lineage || !claim || retainedByAnother(snapshot)) return;
  const serial = Math.max(ownState(snapshot)?.serial ?? 0, record.serial ?? 0, object.status?.observedStateSerial ?? 0);
  const how = stored === "remove" ? "destroyed" : "retained";
  await use.store.tombstones.add({ ref: use.ref, uid: object.metadata.uid ?? "", claim, lineage, serial, how });
}
