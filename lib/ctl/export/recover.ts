import { groupKind } from "../../addons/model/objects.ts";
import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { STATE_STORE_NAME, stateStores } from "../../api/schemas/state-store.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { compareText, timestamp } from "../../encoding/text.ts";
import { itemId, objectId } from "../../export/graph.ts";
import type { ExportItem } from "../../export/items.ts";
import { toExportItem } from "../../export/items.ts";
import { mapLimited } from "../../io/map-limited.ts";
import { clusters } from "../../kinds/capi.ts";
import { adapterOf, shortName } from "../../kinds/index.ts";
import { ignoring } from "../../kube/errors.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { StoreConflict } from "../../store/bucket.ts";
import type { ClusterRef, StoreClient } from "../../store/client.ts";
import { openStore } from "../../store/open.ts";
import { counted } from "../../term/layout.ts";
import { UsageError } from "../../term/usage-error.ts";
import { conditionOf, isObserved } from "../../workspace/status/conditions.ts";
import { newestCopy } from "../../workspace/store/format.ts";
import { type Ctl, listedNamespace } from "../context.ts";
import { removalPatch } from "../mutation/edit.ts";
import type { Goal } from "../mutation/goal.ts";
import type { FieldChange, Mutation } from "../mutation/mutation.ts";
import { nothingToDo } from "../mutation/mutation.ts";
import { ChangedSincePlan } from "../mutation/writer.ts";
import { objectsOfCluster, targetOf } from "../refs.ts";
import type { ObjectImportOptions } from "./objects.ts";
import { finishOrAdvise, kindsHere, ObjectImport } from "./objects.ts";
import type { IndexedState, RecoveredCluster, RecoverFlags } from "./recovered-cluster.ts";
import { readCluster, readIndexes, stateItemId, stateItemIds, statesWithoutObject } from "./recovered-cluster.ts";

const CLUSTERS_AT_ONCE = 4;
/** Not CopyUnreadable: each copy was just read, and the manager may need a moment to see a key that was just added. */
const NEEDS_A_PERSON = ["RecoveredStateDiffers", "StoreAhead"];

const keyIn = ({ namespace, cluster }: ClusterRef): ObjectKey => ({ namespace, name: cluster });
const nameOf = ({ namespace, cluster }: ClusterRef): string => `cluster/${cluster} in ${namespace}`;

const clusterId = (ref: ClusterRef): string => objectId(groupKind(clusters), keyIn(ref));

/** `owning` if the Cluster here is the owner already. */
type Recovery = RecoveredCluster & { owning: boolean };

/** The cluster, or why there is nothing to recover of it. */
async function examine(
  ctl: Ctl,
  client: StoreClient,
  ref: ClusterRef,
  flags: RecoverFlags,
): Promise<Recovery | string> {
  const { kube } = ctl;
  const owner = await client.readOwner(ref);
  const here = await kube.get(clusters, keyIn(ref));
  const targets = here ? await objectsOfCluster(ctl, ref.namespace, ref.cluster) : [];
  const owning = !!here && here.metadata.uid === owner.value?.uid;
  const running = owning && !hasAnnotation(here, ANNOTATION.importing);
  // A restore of etcd keeps the Cluster's UID, and loses what was made after the snapshot.
  const lost = running ? await statesWithoutObject(kube, client, ref, stateItemIds(targets)) : [];
  if (running && lost.length === 0) return `this management cluster runs ${nameOf(ref)} already`;
  const read = await readCluster(client, ref, owner, targets, flags);
  if (!read) return `the store has no live state of ${nameOf(ref)}`;
  const older = lost.map(({ kind, name }) => `${shortName(kind, name)} has a live state, and had no object here`);
  const found = { ...read, owning, mismatches: [...older, ...read.mismatches] };
  // As the owner, it would destroy what the states list.
  if (here?.metadata.deletionTimestamp)
    throw new Error(`${nameOf(ref)} is being deleted here; wait until it is gone, and run this again`);
  if (found.takenAt) return found;
  if (here) return { ...found, items: [...found.items, toExportItem(clusters, here)] };
  throw new Error(
    `the store has states of ${nameOf(ref)}, but no copy of its objects; create those, and run this again`,
  );
}

function changesOf({ ref, owner, owning, takenAt, items }: Recovery, missing: Set<string>): FieldChange[] {
  const object = nameOf(ref);
  const before = owner.value ? `another management cluster, since ${owner.value.since}` : undefined;
  const created = items.filter((item) => missing.has(itemId(item)));
  return [
    owning
      ? { object, field: "recovery", after: "completed" }
      : { object, field: "run by", before, after: "this management cluster" },
    ...(created.length > 0 && takenAt ? [{ object, field: "objects", after: `from the copy of ${takenAt}` }] : []),
    ...[...Map.groupBy(created, ({ kind }) => kind)]
      .sort(([a], [b]) => compareText(a, b))
      .map(([field, own]) => ({ object, field, after: own.map(({ metadata }) => metadata.name).join(", ") })),
  ];
}

/** Met when the manager has the state and has found it complete. */
function goalFor(state: IndexedState, item: ExportItem): Goal {
  const serial = newestCopy(state.index)?.serial ?? 0;
  return {
    target: targetOf(adapterOf(state.kind), item as ExportItem & TerraformObject),
    check(found) {
      const stored = conditionOf(found.status, "StateStoreReady");
      if (!isObserved(found) || !stored) return undefined;
      if (NEEDS_A_PERSON.includes(stored.reason)) return { ok: false, message: stored.message };
      const read = conditionOf(found.status, "StateReadable")?.status === "True";
      const current = (found.status?.observedStateSerial ?? 0) >= serial;
      return stored.status === "True" && read && current ? { ok: true, message: "It has its state." } : undefined;
    },
  };
}

/** The write is conditional on the owner that the preview showed, so of two people who recover at once, one fails. */
async function takeOver(ctl: Ctl, client: StoreClient, { ref, owner }: RecoveredCluster): Promise<void> {
  const { kube } = ctl;
  const uid = (await kube.get(clusters, keyIn(ref)))?.metadata.uid;
  if (!uid) throw new ChangedSincePlan(nameOf(ref));
  if (owner.value?.uid !== uid || !owner.value.used)
    await client.writeOwner(ref, { version: 1, uid, since: timestamp(ctl.now()), used: true }, owner).catch((error) => {
      throw error instanceof StoreConflict ? new ChangedSincePlan(`the owner of ${nameOf(ref)}`) : error;
    });
  const patch = { metadata: { annotations: removalPatch([ANNOTATION.storeOwner]) } };
  for (const { resource, object } of await objectsOfCluster(ctl, ref.namespace, ref.cluster))
    if (hasAnnotation(object, ANNOTATION.storeOwner))
      await kube.patch(resource, object.metadata, patch).catch(ignoring(404));
}

/** Writes no state: the manager takes each from the store once its Cluster is the owner. */
export async function planRecover(ctl: Ctl, cluster: string | undefined, flags: RecoverFlags): Promise<Mutation> {
  const { kube } = ctl;
  if (flags.copy && !cluster) throw new UsageError("--copy is for one cluster; name that");
  const store = await kube.get(stateStores, { name: STATE_STORE_NAME });
  if (!store) throw new Error("there is no TerraformStateStore here; create it and its Secrets as they were before");
  const client = await openStore(kube, store);
  const name = cluster?.replace(/^(cluster|cl)\//, "");
  const listed = await client.listOwners(listedNamespace(ctl));
  const refs = listed
    .map(({ namespace, cluster }) => ({ namespace, cluster }))
    .filter((ref) => !name || ref.cluster === name);
  if (refs.length === 0) {
    const where = ctl.allNamespaces
      ? "; check its bucket and prefix"
      : ` in ${ctl.namespace}; see all with -A --dry-run`;
    throw new Error(`the store has no cluster${name ? ` ${name}` : ""}${where}`);
  }
  const examined = await mapLimited(refs, CLUSTERS_AT_ONCE, (ref) => examine(ctl, client, ref, flags));
  const recovering = examined.filter((one) => typeof one !== "string");
  if (recovering.length === 0)
    return nothingToDo(
      "Recovered",
      refs.length === 1 ? String(examined[0]) : "each cluster runs here, or has no live state",
    );
  // Of what several clusters share, the newest copy counts.
  const items = recovering.toSorted((a, b) => compareText(a.takenAt, b.takenAt)).flatMap((one) => one.items);
  const options: ObjectImportOptions = {
    kinds: await kindsHere(ctl),
    reason: "Recovered",
    pauseAll: true,
    mismatches: new Map(recovering.map(({ ref, mismatches }) => [clusterId(ref), mismatches])),
    owning: new Set(recovering.flatMap(({ ref, owning }) => (owning ? clusterId(ref) : []))),
  };
  const plan = await ObjectImport.plan(ctl, items, options);
  const missing = new Set(plan.missing.map(({ item }) => itemId(item)));
  const byId = new Map(items.map((item) => [itemId(item), item]));
  const them = recovering.length === 1 ? "it" : "them";
  return {
    reason: "Recovered",
    summary: `Recover ${counted(recovering.length, "cluster")} from the bucket ${store.spec.bucket}. CAPTF in any other management cluster stops running ${them}.`,
    changes: recovering.flatMap((one) => changesOf(one, missing)),
    warnings: [
      recovering.some(({ owning }) => !owning) &&
        `Cluster API's own controllers in the old management cluster do not stop, and can still drain Nodes and remove etcd members. If it still runs, pause ${them} there or stop it first.`,
      ...recovering.flatMap(({ warnings }) => warnings),
      ...plan.warnings,
    ],
    goals: recovering.flatMap(({ ref, live }) =>
      // The manager takes no state while the Cluster is paused.
      plan.staysPaused(byId.get(clusterId(ref)) as ExportItem)
        ? []
        : live.flatMap((state) => {
            const item = byId.get(stateItemId(state));
            return item ? [goalFor(state, item)] : [];
          }),
    ),
    async apply(writer) {
      const objects = await ObjectImport.plan(ctl, items, options);
      if (!jsonEqual(objects.basis, plan.basis)) throw new ChangedSincePlan("what is here of the copy");
      await objects.pause(writer);
      await finishOrAdvise(ctl, writer, async () => {
        // The old manager changes the store until the takeover. No Machine is created before that, so a later run finds no stale one.
        await objects.createClusters(writer);
        for (const one of recovering) await takeOver(ctl, client, one);
        await mapLimited(recovering, CLUSTERS_AT_ONCE, async ({ ref, basis }) => {
          if ((await readIndexes(client, ref)).basis !== basis)
            throw new ChangedSincePlan(`what the store has of ${nameOf(ref)}`);
        });
        await objects.createMissing(writer);
        await objects.resume();
      });
    },
  };
}
