import fc from "fast-check";
import { ANNOTATION } from "../../lib/api/keys.ts";
import { sha256 } from "../../lib/encoding/json.ts";
import { takeBackup } from "../../lib/state/backup.ts";
import { emptyState } from "../../lib/state/codec.ts";
import { partContent } from "../../lib/state/parts.ts";
import { stateName } from "../../lib/workspace/resources/names.ts";
import { conditionOf } from "../../lib/workspace/status/conditions.ts";
import { newestCopy } from "../../lib/workspace/store/format.ts";
import { conflictWith } from "../../lib/workspace/store/verdict.ts";
import { folderOf, installStore } from "./bucket.ts";
import { ModelKube, WRITE_FAULTS } from "./client.ts";
import { refTo, storedState } from "./invariants.ts";
import { rebuild, recover } from "./rebuild.ts";

function addStore(world) {
  if (world.storeChecks.begun) return;
  world.count(world.cloud.size > 0 ? "store added later" : "store from the start");
  world.storeChecks.begin();
  installStore(world.site);
}

/** Someone, or Cluster API, still works in the management cluster that was left. */
function useOldSite({ formerSites }, { what, to }) {
  const site = formerSites.at(-1);
  if (!site || site.dead) return;
  if (what === "edit") site.patch("c", { spec: { variables: { tag: to } } });
  else if (what === "delete") site.remove("m0");
  else if (site.cluster() && !site.owner("m1"))
    site.add("m1", {}, { clusterName: "c", bootstrap: { dataSecretName: "bootstrap" } });
}

/** None of these during a move or a recovery. */
export const STORE_ACTIONS = {
  "add store": addStore,
  rebuild,
  recover: (world) => world.formerSites.length > 0 && recover(world),
};

export const STORE_FAULTS = {
  outage: ({ bucket, clock }, { delay }) => (bucket.downUntil = clock.now + delay),
  "fill bucket": ({ bucket, clock }, { delay }) => (bucket.fullUntil = clock.now + delay),
  "trap bucket": ({ bucket }, trap) => bucket.traps.push(trap),
  "use old site": useOldSite,
};

/** As `ctl restore` does with the newest copy: it makes that a backup with a higher serial, and asks for it. */
async function restoreCopy(world, name) {
  const { site, bucket, clock } = world;
  const index = bucket.index(name);
  const copy = newestCopy(index);
  const secret =
    copy && bucket.json(folderOf(name) + copy.file).find(({ metadata }) => metadata.name === stateName(refTo(name)));
  const state = JSON.parse(
    Buffer.from(secret ? Bun.gunzipSync(partContent(secret)) : emptyState(index.lineage)).toString(),
  );
  const serial = Math.max(state.serial, storedState(site, name).serial) + 1;
  const packed = Buffer.from(Bun.gzipSync(JSON.stringify({ ...state, serial })));
  const inputsHash = secret?.metadata.annotations?.[ANNOTATION.inputsHash];
  const backup = { serial, lineage: state.lineage, resources: state.resources.length, inputsHash, packed };
  const content = { ...backup, bytes: packed.length, checksum: sha256(packed) };
  world.count("restored a copy");
  world.storeChecks.doubted.add(name);
  await takeBackup(new ModelKube(site, clock.world), refTo(name), content, undefined, clock.now);
  site.annotate(name, { [ANNOTATION.restoreState]: String(serial) });
}

/** As a user does. Returns whether the object needs no other answer now. */
export function answerStore(world, object) {
  const { site, storeChecks, formerSites } = world;
  const { name } = object.metadata;
  // Whoever goes on while a Job still runs over there has asked for both.
  if (formerSites.some((old) => !old.dead && old.object(name)?.metadata.annotations?.[ANNOTATION.blockMove]))
    return true;
  const reason = conditionOf(object.status, "StateStoreReady")?.reason;
  if (reason === "RetainedInStore") {
    world.count("retained in the store");
    site.patch(name, { spec: { adoptRetainedState: true } });
  } else if (reason === "RecoveredStateDiffers") {
    world.count("recovered state differs");
    storeChecks.lookIntoCloud(name);
    site.annotate(name, { [ANNOTATION.run]: "retry" });
  } else if (reason === "StoreAhead" && formerSites.length > 0) {
    const state = storedState(site, name);
    if (state && conflictWith(world.bucket.index(name), state)) world.clock.after(0, () => restoreCopy(world, name));
  } else return false;
  return true;
}

/** What users do once the faults have stopped: they take over, and delete what a lost run has left broken. */
export function mendAfterRebuild(world, rounds) {
  const { site, storeChecks, clock } = world;
  if (!storeChecks.mayLackTombstone()) return;
  const reasons = site.objects().map(({ status }) => conditionOf(status, "StateStoreReady")?.reason);
  if (reasons.includes("OwnedElsewhere") && !world.moving) clock.after(0, () => recover(world));
  // Its copy names an instance that was destroyed since.
  for (const { metadata, status } of site.objects())
    if (conditionOf(status, "OutputsValid")?.reason === "ProviderIDChanged") site.remove(metadata.name);
  for (const name of storeChecks.doubted) {
    const state = site.object(name) && storedState(site, name);
    if (!state) continue;
    storeChecks.dropUnannounced(name);
    if (rounds >= 4 && !world.isAsAsked(site.object(name))) {
      world.count("deleted what a lost run broke");
      site.remove(name);
    }
  }
}

const delay = fc.constantFrom(100, 2000, 12_000, 40_000);
const action = (weight, act, args = {}) => ({ weight, arbitrary: fc.record({ act: fc.constant(act), ...args }) });

const later = fc.oneof(
  action(3, "outage", { delay }),
  action(1, "fill bucket", { delay }),
  action(4, "trap bucket", { how: fc.constantFrom(...WRITE_FAULTS), writes: fc.nat(8), delay }),
  action(5, "rebuild", { from: fc.constantFrom("git", "store"), old: fc.constantFrom("dead", "running", "cut off") }),
  action(3, "recover"),
  action(3, "use old site", { what: fc.constantFrom("edit", "delete", "add"), to: fc.nat(2) }),
  action(1, "second manager"),
  action(1, "move"),
  action(1, "stale cache", { which: fc.nat(1), plural: fc.constant("terraformstatestores"), delay }),
);

/** Gives a schedule's steps a store, at once or later, and further steps that concern it. */
export const withStateStore = fc
  .tuple(
    fc.oneof({ weight: 3, arbitrary: fc.constant(0) }, fc.nat(10)),
    fc.array(fc.tuple(fc.nat(14), fc.constantFrom(0, 150, 400, 900, 3000, 15_000), later), {
      minLength: 2,
      maxLength: 8,
    }),
  )
  .map(
    ([at, further]) =>
      (steps) =>
        further
          .reduce((all, [at, wait, step]) => all.toSpliced(at, 0, { wait, ...step }), steps)
          .toSpliced(at, 0, { wait: 0, act: "add store" }),
  );
