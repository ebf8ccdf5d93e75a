import { isDone, isGoing, isPaused, readiness, revisionOf, selects, setOf } from "./intent.ts";
import { sourceOf } from "./manifests.ts";
import { ADDONS, SETS } from "./site.ts";

const templateOf = ({ spec: { clusterName: _, ...template } }) => template;
const changeOf = (addon) => JSON.stringify([setOf(addon), revisionOf(addon), templateOf(addon)]);

/** What docs/guides/addon-sets.md promises, judged by what managers write to the sets' add-ons. */
export class SetChecks {
  /** The texts that each revision may stand for. */
  private readonly sources = new Map();
  /** The change that each add-on was given, by its UID, until that has been ready or the rollout may go on without it. */
  private readonly underWay = new Map();
  /** The last change that each add-on was given, by its UID, and that each set gave, by its name. */
  private readonly lastChanges = new Map();

  constructor(
    private readonly world,
    private readonly history,
  ) {}

  hasGiven(addon, source) {
    return this.sources.get(revisionOf(addon))?.has(source.data.yaml) ?? false;
  }

  addonWritten(sender, before, after) {
    const addon = after ?? before;
    if (!setOf(addon)) return;
    const changed = after && (!before || after.spec !== before.spec || revisionOf(after) !== revisionOf(before));
    if (sender && isGoing(after) && !isGoing(before)) this.checkRemoval(sender, before);
    else if (sender && changed) this.checkUpdate(sender, before, after);
    else if (changed || isGoing(after) || isPaused(after) || isDone(after) || readiness(after) === "WaitingForCluster")
      this.underWay.delete(addon.metadata.uid);
  }

  /** The versions of its set and its Cluster that the sender can have acted on. */
  private ownersOf(addon, before, setSince, clusterSince) {
    const sets = this.history.versions(SETS, setOf(addon), setSince).filter(Boolean);
    const clusters = this.history.versions("clusters", addon.spec.clusterName, clusterSince);
    if (isPaused(before) || sets.every(isPaused) || clusters.every(isPaused))
      this.world.violate("a pause holds", `the set changes ${addon.metadata.name}`);
    return { sets, clusters };
  }

  private checkUpdate({ kube, liveSince, cachedSince }, before, addon) {
    const { world, history } = this;
    const { name, uid } = addon.metadata;
    const { sets, clusters } = this.ownersOf(addon, before, liveSince, cachedSince);
    const asks = (set) =>
      Bun.deepEquals(set.spec.template.spec, templateOf(addon)) && clusters.some((cluster) => selects(set, cluster));
    if (!sets.some(asks)) world.violate("only what is asked for", `the set gives ${name} another template`);
    const texts = this.sources.getOrInsert(revisionOf(addon), new Set());
    for (const source of history.versions("configmaps", sourceOf(addon.spec), liveSince)) texts.add(source?.data.yaml);
    const [hadIt, sameRollout] = [uid, setOf(addon)].map((id) => this.lastChanges.get(id) === changeOf(addon));
    this.lastChanges.set(uid, changeOf(addon)).set(setOf(addon), changeOf(addon));
    const members = world.site.api.list(ADDONS).filter((one) => setOf(one) === setOf(addon));
    for (const { metadata } of sameRollout ? [addon] : members) this.underWay.delete(metadata.uid);
    if (!before && clusters.some((cluster) => !cluster?.status)) return world.count("given to a new cluster");
    world.count("given in a batch");
    this.underWay.set(uid, { change: changeOf(addon), kube, at: world.clock.now });
    // Two managers may each begin a batch before they hear of the other's.
    const counts = (given) => given?.change === changeOf(addon) && (given.kube === kube || given.at < cachedSince);
    // To undo an edit of an add-on takes a change no further.
    if (hadIt) return;
    const stillMatches = ({ spec }) =>
      history
        .versions("clusters", spec.clusterName, cachedSince)
        .every((cluster) => sets.every((set) => selects(set, cluster)));
    const batch = members.filter((one) => counts(this.underWay.get(one.metadata.uid)) && stillMatches(one));
    if (sets.every(({ spec }) => batch.length > spec.maxUpdate))
      world.violate("one batch at a time", `${batch.map(({ metadata }) => metadata.name)} have it, and are not ready`);
  }

  private checkRemoval({ liveSince, cachedSince }, addon) {
    const { world, history } = this;
    const { sets, clusters } = this.ownersOf(addon, addon, liveSince, liveSince);
    const asks = (set) => set.spec.deletionPolicy === "Remove" && clusters.some((cluster) => !selects(set, cluster));
    world.count("removed by its set");
    if (!sets.some(asks)) world.violate("no unasked deletion", `the set deletes ${addon.metadata.name}`);
    const others = world.site.api
      .list(ADDONS)
      .filter(
        (one) =>
          setOf(one) === setOf(addon) &&
          history.versions(ADDONS, one.metadata.name, cachedSince).every((version) => version && isGoing(version)),
      );
    if (sets.every(({ spec }) => others.length >= spec.maxUpdate))
      world.violate("one batch at a time", `the set deletes ${addon.metadata.name} too`);
  }
}
