import { ModelApi } from "./api.ts";

/** An API server and its managers. A subclass has `startManager`, `createRunner`, and in `sync` the other controllers. */
export class ManagementCluster {
  /** The last version at which each resource changed. */
  changedAt = {};
  managers = [];
  private syncQueued = false;

  /** `controlled` has the resources whose changes the model's controllers react to. */
  constructor(
    readonly world,
    controlled,
  ) {
    this.clock = world.clock;
    this.api = new ModelApi(this.clock);
    const sync = () => {
      this.syncQueued = false;
      this.sync();
    };
    this.api.listeners.add((plural, before, after, texts) => {
      this.changedAt[plural] = this.api.version;
      world.checks.written(this, plural, before, after, texts);
      if (this.syncQueued || !controlled.has(plural)) return;
      this.syncQueued = true;
      this.clock.after(this.clock.upTo(200), sync, this.clock.world);
    });
  }

  crash(kube, downtime) {
    if (!kube.process.alive) return;
    kube.process.alive = false;
    const restart = () => {
      const index = this.managers.indexOf(kube);
      if (index >= 0) this.managers[index] = this.startManager(kube.shard);
    };
    this.clock.after(downtime, restart, this.clock.world);
  }

  stopManagers(keep = 0) {
    for (const { process } of this.managers.splice(keep)) process.alive = false;
  }
}
