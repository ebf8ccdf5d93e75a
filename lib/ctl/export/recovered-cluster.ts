import { groupKind } from "../../addons/model/objects.ts";
import { ANNOTATION, UNTIL_RECOVERED } from "../../api/keys.ts";
import { GROUP } from "../../api/kinds.ts";
import { fingerprint } from "../../encoding/json.ts";
import { WrongKey } from "../../export/encryption.ts";
import { itemId, objectId } from "../../export/graph.ts";
import { ItemSet, itemName } from "../../export/item-set.ts";
import type { ExportItem } from "../../export/items.ts";
import { isWorkspaceSecret, withAnnotations, withoutAnnotations } from "../../export/items.ts";
import { sameKind } from "../../export/kinds.ts";
import { mapLimited } from "../../io/map-limited.ts";
import { clusters, machines } from "../../kinds/capi.ts";
import { adapterOf, findAdapter, shortName } from "../../kinds/index.ts";
import type { Kube } from "../../kube/client.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import type { ClusterRef, StateRef, Versioned } from "../../store/client.ts";
import { DamagedFile, objectsFolder, type StoreClient } from "../../store/client.ts";
import { UsageError } from "../../term/usage-error.ts";
import type { ClusterOwner, StateIndex, StoredCopy } from "../../workspace/store/format.ts";
import { newestCopy } from "../../workspace/store/format.ts";
import { CTL_CONCURRENCY } from "../concurrency.ts";
import type { TargetObject } from "../refs.ts";

export type IndexedState = StateRef & { index: StateIndex };

/** What the store has of one cluster, proven to be readable. */
export interface RecoveredCluster {
  ref: ClusterRef;
  owner: Versioned<ClusterOwner>;
  takenAt: string;
  /** The states that have no tombstone. */
  live: IndexedState[];
  items: ExportItem[];
  /** Changes when the store has other live states or a newer copy of the objects. */
  basis: string;
  /** How the objects disagree with the states. */
  mismatches: string[];
  warnings: string[];
}

export const stateItemId = ({ kind, ...key }: Omit<StateRef, "cluster">): string => objectId(`${GROUP}/${kind}`, key);
export const stateItemIds = (targets: TargetObject[]): Set<string> =>
  new Set(targets.map(({ ref }) => stateItemId(ref)));
const nameOf = ({ kind, name, namespace }: StateRef): string => `${shortName(kind, name)} in ${namespace}`;

/** The items without those that were destroyed after the copy was taken, and without their Machines or MachinePools. */
export function withoutDestroyed(items: ExportItem[], states: IndexedState[]): ExportItem[] {
  const set = new ItemSet(items);
  const gone = states.flatMap((state) => {
    const item = state.index.ended?.how === "destroyed" && set.byId.get(stateItemId(state));
    return item ? [...set.memberGroup(item)] : [];
  });
  const left = new Set(gone);
  return items.filter((item) => !left.has(item));
}

/**
 * The objects that were built or destroyed without the chosen copy, or the objects `here`, showing it. A recovery takes
 * replicas and templates from those, but Machines from the states, so the two would disagree. A deletion that had begun
 * in the newest copy is no mismatch.
 */
export function mismatchesOf(
  chosen: ExportItem[],
  isNewest: boolean,
  states: IndexedState[],
  here: Set<string>,
): string[] {
  const set = new ItemSet(chosen);
  return states.flatMap((state) => {
    const [id, name] = [stateItemId(state), shortName(state.kind, state.name)];
    const item = set.byId.get(id);
    const { ended } = state.index;
    if (!ended)
      return (chosen.length > 0 ? item : here.has(id)) ? [] : `${name} has a live state, and is not in the copy`;
    if (ended.how !== "destroyed") return [];
    if (here.has(id)) return `${name} was destroyed, and is still here`;
    const known = item && isNewest && set.ownersOf(item).some((owner) => hasAnnotation(owner, ANNOTATION.deleting));
    return item && !known ? `${name} was destroyed after the copy was taken` : [];
  });
}

/** The live states whose object does not exist. An index is read only if `here` lacks the object. */
export async function statesWithoutObject(
  kube: Kube,
  client: StoreClient,
  ref: ClusterRef,
  here: Set<string>,
): Promise<StateRef[]> {
  const lacking = (await client.listStates(ref)).filter(
    (state) => findAdapter(state.kind) && !here.has(stateItemId(state)),
  );
  const found = await mapLimited(lacking, CTL_CONCURRENCY, async (state) => {
    const index = (await client.readStateIndex(state)).value;
    if (!index || index.ended) return [];
    // The object may have been created since `here` was listed.
    return (await kube.get(adapterOf(state.kind).resource, state, { metadataOnly: true })) ? [] : [state];
  });
  return found.flat();
}

/** What a recovery is planned from. */
export async function readIndexes(
  client: StoreClient,
  ref: ClusterRef,
): Promise<{ states: IndexedState[]; live: IndexedState[]; copies: StoredCopy[]; basis: string }> {
  const states = (await Array.fromAsync(client.states(ref))).filter(({ kind }) => findAdapter(kind));
  const live = states.filter(({ index }) => !index.ended);
  const copies = live.length > 0 ? ((await client.readObjectsIndex(ref)).value?.copies ?? []) : [];
  const lineages = live.map((state) => `${stateItemId(state)} ${state.index.lineage}`);
  return { states, live, copies, basis: fingerprint([lineages.sort(), copies[0]?.file]) };
}

/**
 * The store's index knows an object's lineage better than a copy does. And no MachineHealthCheck may replace a machine
 * because its state is still being checked, which can wait for a person.
 */
export function readyForStates(items: ExportItem[], live: IndexedState[]): ExportItem[] {
  const set = new ItemSet(items);
  const built = new Set(live.map((state) => set.byId.get(stateItemId(state))));
  const owners = new Set([...built].flatMap((item) => (item ? set.ownersOf(item) : [])));
  return items.map((item) => {
    if (built.has(item)) return withoutAnnotations(item, [ANNOTATION.lineage]);
    const guarded = owners.has(item) && sameKind(item, machines) && !hasAnnotation(item, ANNOTATION.skipRemediation);
    return guarded ? withAnnotations(item, { [ANNOTATION.skipRemediation]: UNTIL_RECOVERED }) : item;
  });
}

/** What is wrong with a damaged copy, without the advice. Throws any other error, including that of a wrong key. */
function damageOf(error: unknown): string {
  if (!(error instanceof DamagedFile) || error.cause instanceof WrongKey) throw error;
  return error.message.replace(/; use another copy$/, "");
}

async function readObjects(
  client: StoreClient,
  ref: ClusterRef,
  copies: StoredCopy[],
  copy: StoredCopy,
): Promise<ItemSet> {
  const { items } = await client.readCopy(objectsFolder(ref), copy).catch((error) => {
    const older = copies[copies.indexOf(copy) + 1];
    if (!older) throw error;
    throw new DamagedFile(
      `${damageOf(error)}; to go on with the one before, of ${older.takenAt}, recover ${ref.cluster} with --copy ${older.file}`,
    );
  });
  const set = new ItemSet(items);
  if (
    set.byId.has(objectId(groupKind(clusters), { namespace: ref.namespace, name: ref.cluster })) &&
    !items.some(isWorkspaceSecret)
  )
    return set;
  throw new DamagedFile(
    `the copy ${objectsFolder(ref)}${copy.file} is not of this cluster; choose another with --copy`,
  );
}

export interface RecoverFlags {
  /** Another copy of the objects than the newest. */
  copy?: string;
  "allow-damaged"?: boolean;
}

/** Returns the object that is stored with the state, if there is a copy. With `warnings`, a damaged one is no error. */
async function proveState(
  client: StoreClient,
  state: IndexedState,
  warnings?: string[],
): Promise<ExportItem | undefined> {
  const copy = newestCopy(state.index);
  try {
    return (copy && (await client.readStateCopy(state, copy)).object) as ExportItem | undefined;
  } catch (error) {
    const message = damageOf(error);
    if (!warnings) throw new DamagedFile(`${message}; to recover the rest, pass --allow-damaged`);
    warnings.push(`${nameOf(state)} waits until you restore an older copy, since ${message}.`);
    return undefined;
  }
}

/** Adds the objects of live states that the chosen copy lacks: with their owners from another copy, or else alone. */
async function addLacking(
  client: StoreClient,
  cluster: RecoveredCluster,
  others: StoredCopy[],
  stored: (ExportItem | undefined)[],
): Promise<void> {
  const { ref, live, items, warnings } = cluster;
  const have = new Set(items.map(itemId));
  const add = (found: Iterable<ExportItem>): void => {
    const fresh = [...found].filter((item) => !have.has(itemId(item)));
    for (const item of fresh) have.add(itemId(item));
    items.push(...fresh);
  };
  const lacking = (): IndexedState[] => live.filter((state) => !have.has(stateItemId(state)));
  for (const copy of others) {
    if (lacking().length === 0) break;
    const set = await readObjects(client, ref, [], copy).catch((error) => {
      if (!(error instanceof DamagedFile)) throw error;
    });
    for (const state of lacking()) {
      const item = set?.byId.get(stateItemId(state));
      if (!set || !item) continue;
      add(set.memberGroup(item));
      warnings.push(`${nameOf(state)} has a live state, and comes from the copy of ${copy.takenAt}.`);
    }
  }
  for (const state of lacking()) {
    const alone = stored[live.indexOf(state)];
    if (alone) add([alone]);
    const what = alone ? "It comes without its owner, and waits for one" : "Create it again, and it takes the state";
    warnings.push(`${nameOf(state)} has a live state, but no copy of the cluster's objects has it. ${what}.`);
  }
}

/** Undefined if the cluster has no live state, and no retained one that an object here, among `targets`, has too. */
export async function readCluster(
  client: StoreClient,
  ref: ClusterRef,
  owner: Versioned<ClusterOwner>,
  targets: TargetObject[],
  { copy: file, "allow-damaged": allowDamaged }: RecoverFlags,
): Promise<RecoveredCluster | undefined> {
  const { states, live, copies, basis } = await readIndexes(client, ref);
  // An object that was taken over never claims its cluster again, not even once the other owner has retained its state.
  const lineages = new Set(targets.map(({ object }) => object.metadata.annotations?.[ANNOTATION.lineage]));
  const retained = states.some(({ index }) => index.ended?.how === "retained" && lineages.has(index.lineage));
  if (live.length === 0 && !retained) return undefined;
  const copy = file ? copies.find((one) => one.file === file) : copies[0];
  if (file && !copy)
    throw new UsageError(`--copy is none of the copies of ${ref.cluster}: ${copies.map((one) => one.file).join(", ")}`);
  const chosen = copy ? [...(await readObjects(client, ref, copies, copy)).byId.values()] : [];
  const warnings: string[] = [];
  const stored = await mapLimited(live, CTL_CONCURRENCY, (state) =>
    proveState(client, state, allowDamaged ? warnings : undefined),
  );
  const items = withoutDestroyed(chosen, states);
  const mismatches = mismatchesOf(chosen, copy === copies[0], states, stateItemIds(targets));
  const takenAt = copy?.takenAt ?? "";
  const cluster: RecoveredCluster = { ref, owner, takenAt, live, items, basis, mismatches, warnings };
  const others = copies.filter((one) => one !== copy);
  await addLacking(client, cluster, others, stored);
  const indexed = new Set(states.map(stateItemId));
  for (const item of items)
    if (findAdapter(item.kind) && hasAnnotation(item, ANNOTATION.lineage) && !indexed.has(itemId(item)))
      warnings.push(`${itemName(item)} had a state that never reached the store, and will report it as lost.`);
  for (const state of live.filter(({ index }) => index.applying))
    warnings.push(`${nameOf(state)} was being applied. What that created may be in no state, so it waits for you.`);
  return { ...cluster, items: readyForStates(items, live) };
}
