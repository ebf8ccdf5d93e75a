import { ANNOTATION } from "../../lib/api/keys.ts";
import { TIME_TO_BUILD } from "../../lib/workspace/store/verdict.ts";
import { addCluster, addMachine, adoptWhereAsked, answer, perform, repairDamage } from "./actions.ts";
import { ModelServer } from "./bucket.ts";
import { checkRenewal } from "./control-plane.ts";
import { Invariants, storedState } from "./invariants.ts";
import { key } from "./names.ts";
import { relaxPolicy } from "./policy.ts";
import { checkPreviewsEnd } from "./preview-checks.ts";
import { declared, instancesIn } from "./runtime.ts";
import { MINUTE, Simulation, Violation } from "./simulation.ts";
import { Site } from "./site.ts";
import { mendAfterRebuild } from "./store.ts";
import { StoreChecks } from "./store-checks.ts";

const reasonOf = ({ status }, type) => status?.conditions?.find((condition) => condition.type === type)?.reason;

function described({ metadata, status }) {
  const reasons = status?.conditions?.map(({ reason }) => reason);
  return `${metadata.name} ${reasons} ${JSON.stringify(metadata.annotations)}`;
}

/** One schedule's cloud, management clusters and people. */
export class World extends Simulation {
  /** The resources by their ID. */
  cloud = new Map();
  damaged = new Map();
  /** The IDs that the cloud is going to hide from each object's next run. */
  hidden = new Map();
  /** The names of the objects that have gone. */
  gone = new Set();
  checks = new Invariants(this);
  storeChecks = new StoreChecks(this);
  bucket = new ModelServer(this);
  /** What the store has of the cluster's other objects: the newest copy, and the last that any copy had of each name. */
  copiedObjects = { newest: [], byName: new Map() };
  /** The management clusters that a rebuild has left behind. */
  formerSites = [];
  failures = 0;
  /** Also during a recovery. */
  moving = false;
  /** From the last restart on, nothing may be written. */
  resting = false;
  /** The minor version of Kubernetes that was last asked for. */
  minor = 33;

  constructor(schedule, counts) {
    super(schedule, counts);
    this.manual = schedule.manual;
    this.previews = schedule.steps.some(({ act }) => act === "preview");
    this.hasStore = schedule.steps.some(({ act }) => act === "add store");
    this.shards = schedule.steps.some(({ act }) => act === "reshard") ? ["a", "b"] : [undefined];
    this.site = new Site(this);
    addCluster(this, {});
    addMachine(this, { name: "m0" });
  }

  cloudFails() {
    return this.failures > 0 && this.failures-- > 0;
  }

  async run() {
    await this.play(perform);
    await this.settle();
    if (this.site.object("cp")) {
      await checkRenewal(this);
      await this.converge();
    }
    await this.rest();
  }

  /** What is not as its owner wants it. */
  private unsettled() {
    const { site } = this;
    const owners = [...site.api.list("clusters"), ...site.members()];
    const waiting = site.objects().filter((object) => {
      const { metadata, status } = object;
      const marked = [ANNOTATION.run, ANNOTATION.blockMove].some((mark) => metadata.annotations?.[mark]);
      const well = reasonOf(object, "Ready") === "Ready" && reasonOf(object, "InputsApplied") === "InputsApplied";
      if (this.storeChecks.begun && reasonOf(object, "StateStoreReady") !== "Owned") return true;
      const mending = this.storeChecks.mayLackTombstone() && this.storeChecks.doubted.has(metadata.name);
      if (mending && well && !this.isAsAsked(object)) return true;
      return marked || !well || status.activeJob || reasonOf(object, "StateReadable") !== "StateRead";
    });
    return [...owners.filter(({ metadata }) => metadata.deletionTimestamp), ...waiting];
  }

  /** The faults stop, and people do what the objects ask of them. */
  private async settle() {
    await this.stopFaults(() => {
      [this.runnerTraps, this.bucket.traps, this.failures] = [[], [], 0];
      this.hidden.clear();
      for (const kube of [
        ...[this.site, ...this.formerSites].flatMap(({ managers }) => managers),
        ...[...this.runners].map(({ kube }) => kube),
      ])
        kube.traps = [];
    });
    if (this.moving) throw new Violation("settles", "the move does not end");
    for (const site of [this.site, ...this.formerSites]) site.stopManagers(this.shards.length);
    repairDamage(this);
    relaxPolicy(this);
    this.site.pause(false);
    await this.converge();
  }

  private async converge() {
    for (let rounds = 0; rounds === 0 || this.moving || this.unsettled().length > 0; rounds++) {
      mendAfterRebuild(this, rounds);
      if (rounds === 40) throw new Violation("settles", this.unsettled().map(described).join("; "));
      answer(this);
      adoptWhereAsked(this);
      await this.advance(MINUTE / 2);
    }
    this.endFormerOwner();
    this.damaged.clear();
    for (const object of this.site.objects()) {
      const { name } = object.metadata;
      this.checks.checkRecorded(this.site, name);
      if (!this.isAsAsked(object)) this.violate("settles", `the cloud is not what ${name} asks for`);
    }
  }

  /** Nobody has taken it over, since nobody wants its cluster. */
  private endFormerOwner() {
    for (const old of this.formerSites) if (this.storeChecks.owns(old)) old.die();
  }

  isAsAsked({ kind, metadata, spec }) {
    const state = storedState(this.site, metadata.name);
    const instances = state ? instancesIn(state) : {};
    const wanted = Object.entries(declared(this.inputsOf(kind, spec)));
    const differs = ([address, { cidr, tag }]) => {
      const found = this.cloud.get(instances[address]?.id)?.attributes;
      // Drift is only reported.
      return !found || found.cidr !== cidr || (found.tag !== tag && address !== "firewall");
    };
    return this.checks.resourcesOf(metadata.name).length === wanted.length && !wanted.some(differs);
  }

  private inputsOf(kind, { variables, version }) {
    const { api } = this.site;
    return {
      captf_object: { kind },
      ...variables,
      kubernetes_version: version ?? api.get("machinepools", key("p"))?.spec.template.spec.version,
      bootstrap_data: api.get("secrets", key("pool-bootstrap")).data.value,
      captf_cluster_outputs: { network: instancesIn(storedState(this.site, "c") ?? { resources: [] }).network?.id },
      replicas: api.get("machinepools", key("p"))?.spec.replicas,
    };
  }

  /** A pool is refreshed every minute, so it goes first. */
  private async rest() {
    if (this.site.object("p")) {
      this.site.remove("p");
      await this.advance(MINUTE);
    }
    if (this.previews) await checkPreviewsEnd(this);
    if (this.storeChecks.begun) {
      // A Cluster that lost its name before it had built anything may take it back that much later, if it is free.
      const mayReturn = !this.site.cluster() && this.formerSites.some(({ dead }) => !dead);
      await this.advance(mayReturn ? TIME_TO_BUILD + MINUTE : 20_000);
      this.storeChecks.checkCurrent();
      this.endFormerOwner();
    }
    const writes = () => this.requestedWrites + this.bucket.requestedWrites;
    const before = writes();
    this.trace(">>> a restart, and rest");
    this.resting = true;
    for (const kube of this.site.managers.slice(0, this.shards.length)) this.site.crash(kube, 0);
    await this.advance(11 * MINUTE);
    if (writes() > before) throw new Violation("quiet at rest", `${writes() - before} writes`);
  }
}
