import { ANNOTATION } from "../../lib/api/keys.ts";
import { addMachine, approve, mend, pause, perform, succeed } from "./actions.ts";
import { Clock } from "./clock.ts";
import { files } from "./files.ts";
import { Invariants, storedState } from "./invariants.ts";
import { instancesIn, runners } from "./runtime.ts";
import { Site } from "./site.ts";

const MINUTE = 60_000;

class Breach extends Error {
  constructor(
    readonly invariant,
    detail,
  ) {
    super(`${invariant}: ${detail}`);
  }
}

const reasonOf = ({ status }, type) => status?.conditions?.find((condition) => condition.type === type)?.reason;

function described({ metadata, status }) {
  const reasons = status?.conditions?.map(({ reason }) => reason);
  return `${metadata.name} ${reasons} ${JSON.stringify(metadata.annotations)}`;
}

/** One schedule's cloud, management clusters and people. */
export class World {
  /** The resources by their ID. */
  cloud = new Map();
  runners = new Set();
  runnerTraps = [];
  damaged = new Map();
  /** When the last create of a Secret that a fault holds up will have landed. */
  createsHeldUntil = 0;
  /** The names of the objects that have gone. */
  gone = new Set();
  /** Those among them of which such a create may have left a Secret. */
  haunted = new Set();
  checks = new Invariants(this);
  lines = [];
  managers = 0;
  failures = 0;
  requestedWrites = 0;
  moving = false;

  constructor(
    private readonly schedule,
    private readonly counts,
  ) {
    files.clear();
    runners.clear();
    this.manual = schedule.manual;
    this.clock = new Clock(schedule.timing);
    this.clock.install();
    this.site = new Site(this);
    const applyPolicy = this.manual ? "Manual" : "Automatic";
    this.site.add("c", { identityRef: { name: "cloud" }, applyPolicy, variables: { cidr: 0, tag: 0 } });
    addMachine(this, { name: "m0" });
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }
  trace(line) {
    this.lines.push(`${(performance.now() / 1000).toFixed(3)} ${line}`);
  }
  /** Thrown between steps, since the code under test would catch it. */
  breach(invariant, detail) {
    this.broken ??= new Breach(invariant, detail);
  }
  cloudFails() {
    return this.failures > 0 && this.failures-- > 0;
  }

  async run() {
    for (const step of this.schedule.steps) {
      await this.advance(step.wait);
      this.trace(`>>> ${JSON.stringify(step)}`);
      this.clock.after(0, () => perform(this, step));
    }
    await this.advance(20_000);
    await this.settle();
    await this.rest();
  }

  private async advance(span) {
    const check = () => {
      if (this.broken) throw this.broken;
    };
    await this.clock.advance(span, check);
    check();
  }

  /** What is not as its owner wants it. */
  private unsettled() {
    const { site } = this;
    const owners = ["clusters", "machines"].flatMap((plural) => site.api.list(plural));
    const waiting = site.objects().filter((object) => {
      const { metadata, status } = object;
      const marked = [ANNOTATION.run, ANNOTATION.blockMove].some((mark) => metadata.annotations?.[mark]);
      const well = reasonOf(object, "Ready") === "Ready" && reasonOf(object, "InputsApplied") === "InputsApplied";
      return marked || !well || status.activeJob || reasonOf(object, "StateReadable") !== "StateRead";
    });
    return [...owners.filter(({ metadata }) => metadata.deletionTimestamp), ...waiting];
  }

  /** The faults stop, and people do what the objects ask of them. */
  private async settle() {
    this.trace(">>> the faults stop");
    const calm = () => {
      [this.runnerTraps, this.failures] = [[], 0];
      for (const kube of [...this.site.managers, ...[...this.runners].map(({ kube }) => kube)]) kube.traps = [];
    };
    calm();
    // Longer than any delay that a fault has set off.
    await this.advance(MINUTE);
    calm();
    if (this.moving) throw new Breach("settles", "the move does not end");
    this.site.stopManagers(1);
    mend(this);
    pause(this, false);
    for (let rounds = 0; rounds === 0 || this.unsettled().length > 0; rounds++) {
      if (rounds === 40) throw new Breach("settles", this.unsettled().map(described).join("; "));
      approve(this);
      succeed(this);
      await this.advance(MINUTE / 2);
    }
    this.damaged.clear();
    for (const { metadata, spec } of this.site.objects()) {
      this.checks.checkRecorded(this.site, metadata.name);
      const instances = instancesIn(storedState(this.site, metadata.name));
      const live = Object.values(instances).filter(({ id }) => this.cloud.has(id));
      const { cidr, tag } = this.cloud.get(instances.network?.id)?.attributes ?? {};
      if (live.length !== 2 || cidr !== spec.variables?.cidr || tag !== spec.variables?.tag)
        throw new Breach("settles", `the cloud is not what ${metadata.name} asks for`);
    }
  }

  private async rest() {
    const before = this.requestedWrites;
    this.trace(">>> a restart, and rest");
    this.site.crash(this.site.managers[0], 0);
    await this.advance(11 * MINUTE);
    if (this.requestedWrites > before) throw new Breach("quiet at rest", `${this.requestedWrites - before} writes`);
  }
}
