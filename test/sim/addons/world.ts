import { ADDON } from "../../../lib/api/addons.ts";
import { SYNC_PERIOD } from "../manager.ts";
import { MINUTE, Simulation, Violation } from "../simulation.ts";
import { CLUSTERS, perform } from "./actions.ts";
import { AddonChecks } from "./checks.ts";
import { routeWorkloadClients } from "./client.ts";
import { isDone, isGoing, readiness, selects, setOf } from "./intent.ts";
import { isSpared, objectsIn, sourceOf, textOf } from "./manifests.ts";
import { dropUnmetDependencies, fixManifests, isKeptBySet, isWanted } from "./remedies.ts";
import { ADDONS, AddonSite, SETS } from "./site.ts";

const QUIET = 2 * MINUTE;

/** One schedule's management cluster, workload clusters, add-ons and people. */
export class AddonWorld extends Simulation {
  shards = [undefined];
  /** Each workload cluster that there has been, by its address. */
  workloads = new Map();
  checks = new AddonChecks(this);

  constructor(schedule, counts) {
    super(schedule, counts);
    routeWorkloadClients(this.clock);
    this.site = new AddonSite(this);
    for (const name of CLUSTERS) {
      this.site.addCluster(name, { tier: "x" });
      this.site.initialize(name);
    }
  }

  async run() {
    // The clusters are running by the time that anything is declared.
    await this.advance(1000);
    await this.play(perform);
    await this.stopFaults(() => {
      this.runnerTraps = [];
      for (const kube of [...this.site.managers, ...[...this.runners].map(({ kube }) => kube)]) kube.traps = [];
    });
    this.site.stopManagers(1);
    await this.converge();
    this.checkWorkloads(({ doubted }) => doubted);
    await this.rest();
    await this.repair();
  }

  /** What is not as its owner wants it. */
  private unsettled() {
    const { site } = this;
    const addons = site.api.list(ADDONS);
    const isComplete = (set) => {
      const members = addons.filter((addon) => setOf(addon) === set.metadata.name);
      const kept = members.filter((addon) => isKeptBySet(site, addon));
      const current = kept.filter(({ spec: { clusterName: _, ...spec } }) =>
        Bun.deepEquals(spec, set.spec.template.spec),
      );
      const selected = site.api.list("clusters").filter((cluster) => selects(set, cluster));
      return (
        current.length === selected.length && (set.spec.deletionPolicy !== "Remove" || kept.length === members.length)
      );
    };
    return [
      ...addons.filter((addon) => isGoing(addon) || !isDone(addon)),
      ...site.api.list(SETS).filter((set) => isGoing(set) || readiness(set) !== "Ready" || !isComplete(set)),
    ];
  }

  /** An add-on whose Deployment someone has deleted is not ready until its repair. */
  private async converge() {
    const end = this.clock.now + 2 * SYNC_PERIOD;
    do {
      if (this.clock.now > end)
        throw new Violation(
          "settles",
          this.unsettled()
            .map((one) => `${one.metadata.name} ${readiness(one)}`)
            .join("; "),
        );
      fixManifests(this);
      dropUnmetDependencies(this);
      await this.advance(MINUTE / 2);
    } while (this.unsettled().length > 0 || this.runners.size > 0);
  }

  /** Each cluster has what its add-ons list, and nothing of theirs besides. */
  private checkWorkloads(excusedIn) {
    const { site } = this;
    for (const [cluster, workload] of site.workloads) {
      const wrong = (name, why) =>
        excusedIn(workload).has(name) || this.violate("settles", `${name} ${why} in ${cluster}`);
      const wanted = site.addonsOf(cluster).flatMap((addon) => {
        const source = site.get("configmaps", sourceOf(addon.spec) ?? "");
        return isWanted(site, addon) ? objectsIn(textOf(addon.spec, source)) : [];
      });
      const valuesOf = (name) => wanted.flatMap(({ metadata, data }) => (metadata.name === name ? data.value : []));
      for (const object of wanted)
        if (!valuesOf(object.metadata.name).includes(workload.find(object)?.data.value))
          wrong(object.metadata.name, "is not as asked");
      for (const { kind, metadata } of workload.objects()) {
        const stays = isSpared({ kind, metadata }) || workload.strays.has(metadata.name);
        if (metadata.labels?.[ADDON.label] && !stays && valuesOf(metadata.name).length === 0)
          this.violate("settles", `${metadata.name} is left in ${cluster}`);
      }
    }
  }

  private nextRepair() {
    const ends = this.site.api
      .list(ADDONS)
      .map(({ metadata }) => this.checks.records.get(metadata.name)?.last?.endedAt);
    return Math.min(...ends.flatMap((end) => (end + SYNC_PERIOD > this.clock.now - MINUTE ? end + SYNC_PERIOD : [])));
  }

  private async rest() {
    // A pod that has been sick shows at the next poll, and so does a shared object that another add-on has repaired.
    for (let writes = -1; writes < this.requestedWrites || this.nextRepair() < this.clock.now + QUIET; ) {
      writes = this.requestedWrites;
      await this.advance(MINUTE);
    }
    await this.converge();
    const before = this.requestedWrites;
    const span = Math.min(QUIET, this.nextRepair() - this.clock.now - 1);
    this.trace(">>> a restart, and rest");
    this.site.crash(this.site.managers[0], 0);
    await this.advance(span);
    if (this.requestedWrites > before) throw new Violation("quiet at rest", `${this.requestedWrites - before} writes`);
  }

  /** The repairs put right what was in doubt, and change nothing else. */
  private async repair() {
    const sound = () =>
      [...this.site.workloads.values()].flatMap((workload) =>
        workload.objects().filter(({ metadata }) => !workload.doubted.has(metadata.name)),
      );
    const before = new Set(sound());
    this.trace(">>> the repairs");
    await this.advance(SYNC_PERIOD + MINUTE);
    const changed = sound().find((object) => !before.has(object));
    if (changed) this.violate("a repair changes nothing", changed.metadata.name);
    this.checkWorkloads(() => new Set());
    await this.advance(0);
  }
}
