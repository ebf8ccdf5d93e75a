import { ANNOTATION, LABEL } from "../../lib/api/keys.ts";
import { jsonEqual } from "../../lib/encoding/json.ts";
import { runOf } from "../../lib/observe/run.ts";
import { stateRefOf } from "../../lib/store/client.ts";
import { newestCopy } from "../../lib/workspace/store/format.ts";
import { folderOf, STORE_KEY } from "./bucket.ts";
import { stateSecret, storedState } from "./invariants.ts";
import { instancesIn } from "./runtime.ts";

/** For so long after a request has failed, a manager may take the store to be down. */
const DOWN_FOR = 15_000;

const lineageOf = ({ metadata }) => metadata.annotations?.[ANNOTATION.lineage];

/** The invariants of the state store, and what a rebuild changes about the others. */
export class StoreChecks {
  begun = false;
  /** The names of which a rebuild may have lost a change: a destroy, or an apply that the store lacks. */
  doubted = new Set();
  /** The names that had an object before there was a store, and no copy since. */
  private readonly uncopied = new Set();
  /** Where each destroyed lineage was destroyed. */
  private readonly destroyed = new Map();
  /** Who owned the cluster when each apply was noted in the store. */
  private readonly notedUnder = new Map();
  private tombstoneLost = false;

  constructor(private readonly world) {}

  begin() {
    const { site, cloud } = this.world;
    this.begun = true;
    if (performance.now() === 0) return;
    for (const { metadata } of site.objects()) this.uncopied.add(metadata.name);
    for (const { owner } of cloud.values()) this.uncopied.add(owner);
  }

  knowsEveryState() {
    return this.begun && this.uncopied.size === 0;
  }

  get rebuilt() {
    return this.world.formerSites.length > 0;
  }

  /** A tombstone that waits for the store stays behind. */
  moved(source) {
    this.tombstoneLost ||= source.api.list("leases", LABEL.tombstone).length > 0;
  }

  mayLackTombstone() {
    return this.rebuilt || this.tombstoneLost;
  }

  owns(site) {
    return this.world.bucket.owner()?.uid === site.cluster()?.metadata.uid;
  }

  /** Whether it is of a management cluster that has been taken over. */
  isStray({ site }) {
    return site !== this.world.site && this.rebuilt && !this.owns(site);
  }

  /** Called as a manager sends the request. */
  jobRequested(site, bucket, job) {
    const { world } = this;
    const run = runOf(job);
    if (!run) return;
    const [{ name }] = job.metadata.ownerReferences;
    const cluster = site.cluster()?.metadata.uid;
    // A manager whose caches lag may not know of the present Cluster yet.
    if (bucket.toldOwner && !site.clusterUids.has(bucket.toldOwner))
      world.violate("one owner", `${job.metadata.name} starts under ${cluster}, and the store has named another`);
    if (run.op === "destroy") this.doubted.add(name);
    if (run.op !== "apply") return;
    const down = world.clock.now < bucket.failedAt + DOWN_FOR || !bucket.opened;
    const notedUnder = this.notedUnder.get(run.job);
    const late = notedUnder !== undefined && !site.clusterUids.has(notedUnder);
    if (late && !down) world.violate("one owner", `${run.job} starts, though it was noted after a takeover`);
    if (world.bucket.index(name)?.applying === run.job && !late) return;
    const first =
      !storedState(site, name)?.resources.length &&
      !stateSecret(site, name)?.metadata.annotations?.[ANNOTATION.inputsHash];
    if (first ? !this.uncopied.has(name) && this.begun : !down) return;
    if (this.begun) world.count("apply that the store never heard of");
    site.unannounced.add(run.job);
    this.doubted.add(name);
  }

  /** Two runs in different management clusters. */
  checkOverlap(runner, other) {
    const pair = [runner, other];
    if (runner.owner === other.owner && pair.every((one) => one.request.op === "apply" && !one.unannounced))
      this.world.violate("one apply at a time", `${runner.name} beside ${other.name} of another management cluster`);
  }

  /** What another management cluster has made, and the state here lacks. */
  leftBehind(name) {
    const { site, checks } = this.world;
    if (!this.rebuilt) return [];
    const state = this.world.damaged.get(name)?.state ?? storedState(site, name);
    const stored = state ? Object.values(instancesIn(state)).map(({ id }) => id) : [];
    return checks
      .resourcesOf(name)
      .filter(({ madeBy, attributes }) => madeBy.site !== site && !stored.includes(attributes.id));
  }

  /** As a user does who is asked to approve or to go on: deletes what the state lacks. */
  lookIntoCloud(name) {
    if (!this.rebuilt) return;
    this.doubted.add(name);
    for (const { attributes } of this.leftBehind(name)) this.world.cloud.delete(attributes.id);
  }

  /** The exception: CAPTF cannot know what an apply has made while the store was down. */
  dropUnannounced(name) {
    for (const { madeBy, attributes } of this.leftBehind(name))
      if (madeBy.unannounced) this.world.cloud.delete(attributes.id);
  }

  /** Returns whether the object's removal says nothing about the resources of its name. */
  objectRemoved(site, object, retained) {
    const { world } = this;
    const { name, finalizers } = object.metadata;
    const lineage = lineageOf(object);
    if (lineage && !retained) this.destroyed.set(lineage, site);
    // An object that goes between a move and the handover has no right to write a tombstone.
    const claim = object.metadata.annotations?.[ANNOTATION.storeOwner];
    if (lineage && claim && !site.clusterUids.has(claim)) this.tombstoneLost = true;
    if (!this.rebuilt) return false;
    if (!this.owns(site) || site !== world.site) return true;
    if (lineage && !retained) this.dropUnannounced(name);
    // One that never got a finalizer cannot be held.
    return !lineage && (retained || !finalizers?.length || Boolean(world.bucket.index(name)?.ended));
  }

  stateTaken(site, name) {
    const { world } = this;
    world.count("state taken from the store");
    if (this.destroyed.get(storedState(site, name)?.lineage) === site && !this.mayLackTombstone())
      world.violate("a destroyed name starts clean", `${name} takes the state of a destroyed object`);
  }

  written(key, before, after) {
    const { world } = this;
    world.checks.noLeak(JSON.stringify(after));
    const name = stateRefOf(key)?.name;
    if (!name) return;
    if (after.applying !== before?.applying) this.notedUnder.set(after.applying, world.bucket.owner()?.uid);
    const newest = newestCopy(after);
    if (newest) this.uncopied.delete(name);
    // An empty state in place of a destroyed one loses nothing, and brings nothing back.
    const harmless = before?.ended?.how === "destroyed" && newest?.resources === 0;
    const was = before?.lineage === after.lineage && !harmless && newestCopy(before);
    if (was && !(newest?.serial >= was.serial))
      world.violate("no older copy", `${name} goes from serial ${was.serial} to ${newest?.serial}`);
    if (!after.ended || jsonEqual(before?.ended, after.ended)) return;
    world.count(`tombstone: ${after.ended.how}`);
    const alive = world.checks
      .resourcesOf(name)
      .filter(({ madeBy }) => madeBy.lineage === after.lineage && !madeBy.unannounced);
    if (after.ended.how !== "destroyed") return;
    if (alive.length > 0) world.violate("no tombstone on a live state", `${name} still has ${alive[0].attributes.id}`);
    // Its management cluster may die before the object is removed.
    if (world.checks.lineages.get(name) === after.lineage) world.checks.lineages.delete(name);
  }

  checkCurrent() {
    const { world } = this;
    const { site, bucket } = world;
    for (const { metadata } of site.objects()) {
      const { name } = metadata;
      const { lineage, serial } = storedState(site, name);
      const index = bucket.index(name);
      const copy = index && !index.ended && index.lineage === lineage && newestCopy(index);
      if (copy?.serial !== serial || !bucket.files.has(folderOf(name) + copy.file))
        world.violate("the store has every state", `${name} is at serial ${serial}: ${JSON.stringify(index)}`);
    }
    const doubt = site.api
      .get("terraformstatestores", STORE_KEY)
      .status.conditions.find(({ status }) => status !== "True");
    if (doubt) world.violate("settles", doubt.message);
    if (site.api.list("leases", LABEL.tombstone).length > 0) world.violate("settles", "a tombstone still waits");
  }
}
