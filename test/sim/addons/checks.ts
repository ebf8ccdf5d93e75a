import { ADDON } from "../../../lib/api/addons.ts";
import { SECRET } from "../runtime.ts";
import { DELETED_BY, PRINTED_BY } from "./command.ts";
import { History } from "./history.ts";
import { dependsOn, isDone, isGoing, isNamed, isOff, isPaused, readiness, revisionOf, switchOf } from "./intent.ts";
import { FOREIGN, isSpared, objectsIn, REFUSED, sourceOf, textOf } from "./manifests.ts";
import { SetChecks } from "./set-checks.ts";
import { ADDONS } from "./site.ts";

const recordIn = (secret) =>
  secret?.data.record && JSON.parse(Buffer.from(Bun.gunzipSync(Buffer.from(secret.data.record, "base64"))).toString());
const labelOf = ({ metadata }) => metadata.labels?.[ADDON.label];
const stamp = ({ metadata, data }) => `${metadata.name}=${data.value}`;

/**
 * What docs/concepts/addons.md promises, judged by what reaches the workload clusters. What an attempt applies or deletes
 * must follow from live reads. Its order among others may follow from caches, as their readiness is polled anyway.
 */
export class AddonChecks {
  /** By the name of the add-on. */
  records = new Map();
  /** The attempt that each record has open. */
  private readonly attempts = new Map();
  /** Who sent the write that is landing, if a manager did. */
  private sender;

  constructor(private readonly world) {
    this.history = new History(world.clock);
    this.sets = new SetChecks(world, this.history);
  }

  from(sender, land) {
    this.sender = sender;
    try {
      return land();
    } finally {
      this.sender = undefined;
    }
  }

  logged(line) {
    this.world.trace(line);
    if (line.includes(SECRET)) this.world.violate("no leak", line);
  }

  written(_site, plural, before, after, texts) {
    this.history.note(plural, before, after);
    if (plural !== "secrets" && texts.join().includes(SECRET)) this.world.violate("no leak", texts.join());
    if (plural === "secrets" && (after ?? before).data.record) this.recordWritten(labelOf(after ?? before), after);
    if (plural !== ADDONS) return;
    this.sets.addonWritten(this.sender, before, after);
    if (!after) this.world.count("add-on deleted");
    else if (after.status !== before?.status && readiness(after) === "Ready" && isDone(after)) this.checkReady(after);
  }

  private recordWritten(name, secret) {
    const [before, after] = [this.records.get(name), recordIn(secret)];
    this.records.set(name, after);
    if (!after?.open) this.attempts.delete(name);
    else if (after.open.startedAt !== before?.open?.startedAt) this.attemptBegins(name, after);
    const workload = this.world.site.workloads.get((after ?? before).cluster);
    for (const object of workload?.objects() ?? []) this.checkListed(workload, object);
  }

  private attemptBegins(name, { cluster, open: { action } }) {
    const { world, history, sender } = this;
    const live = (plural, of) => history.versions(plural, of, sender.liveSince);
    const clusters = live("clusters", cluster).filter((one) => !isGoing(one));
    const isOwner = (addon) =>
      clusters.some(({ metadata }) => addon.metadata.ownerReferences?.[0].uid === metadata.uid);
    const addons = live(ADDONS, name).filter((addon) => addon && isOwner(addon));
    const switches = (addon) => live("configmaps", switchOf(addon));
    const asks = (addon) =>
      action === "remove"
        ? isGoing(addon) || switches(addon).some(isOff)
        : !isGoing(addon) && !switches(addon).every(isOff);
    const asking = addons.filter(asks);
    world.count(`add-on ${action}`);
    if (asking.length === 0) world.violate("only what is asked for", `nobody asks ${name} to ${action}`);
    else if (addons.every(isPaused) || clusters.every(isPaused)) world.violate("a pause holds", `${name} ${action}`);
    else if (action === "remove") this.checkDependents(asking[0]);
    else this.checkDependencies(asking);
    const choices = action === "remove" ? [[]] : asking.flatMap((addon) => this.choicesOf(addon, sender.liveSince));
    const attempt = { action, choices };
    this.attempts.set(name, attempt);
    sender.kube.attempts.set(name, attempt);
  }

  /** Each list of objects that the add-on may apply. A set's member keeps to the sources that it was given. */
  private choicesOf(addon, since) {
    const sources = this.history.versions("configmaps", sourceOf(addon.spec), since);
    const given = (source) => !revisionOf(addon) || this.sets.hasGiven(addon, source);
    return sources.flatMap((source) => {
      const text = (!source || given(source)) && textOf(addon.spec, source);
      return text ? [objectsIn(text)] : [];
    });
  }

  private checkDependencies(versions) {
    const [{ metadata, spec }] = versions;
    const { last, open } = this.records.get(metadata.name);
    if (last?.made && last.hash === open.hash) return;
    const isReady = ({ name }) =>
      [name, `${name}-${spec.clusterName}`]
        .flatMap((one) => this.history.versions(ADDONS, one, this.sender.cachedSince))
        .some((other) => !isGoing(other) && isNamed(other, name) && readiness(other) === "Ready");
    if (spec.dependsOn) this.world.count("applied after a dependency");
    if (!versions.some((addon) => (addon.spec.dependsOn ?? []).every(isReady)))
      this.world.violate("dependencies first", `${metadata.name} applies new inputs`);
  }

  private checkDependents(addon) {
    const { site } = this.world;
    const versions = ({ metadata }) => this.history.versions(ADDONS, metadata.name, this.sender.cachedSince);
    const workload = site.workloads.get(addon.spec.clusterName);
    const isOld = ({ metadata }) => Date.parse(metadata.creationTimestamp) + 1000 < this.sender.cachedSince;
    const applied = workload?.objects().filter((one) => !isSpared(one) && !workload.doubted.has(one.metadata.name));
    for (const other of site.addonsOf(addon.spec.clusterName)) {
      const { name } = other.metadata;
      const inCycle = versions(addon).some((one) => one && dependsOn(one, other));
      if (inCycle || !versions(other).every((one) => one && dependsOn(one, addon))) continue;
      this.world.count("removed after a dependent");
      if (applied?.some((object) => labelOf(object) === name && isOld(object)))
        this.world.violate("dependents first", `${addon.metadata.name} is removed before ${name}`);
    }
  }

  private checkReady(addon) {
    const workload = this.world.site.workloads.get(addon.spec.clusterName);
    const owner = this.world.site.get("clusters", addon.spec.clusterName)?.metadata.uid;
    if (!workload || addon.metadata.ownerReferences?.[0].uid !== owner) return;
    const wasApplied = (objects) => objects.every((object) => workload.seen.has(stamp(object)));
    if (!this.choicesOf(addon, this.sender.cachedSince).some(wasApplied))
      this.world.violate("ready means applied", `${addon.metadata.name} is ready`);
  }

  /** Nothing can stop a write that is under way, or an attempt of which its manager has not heard that it is over. */
  private attemptOf(workload, object, name) {
    const attempt = this.sender.attempts.get(name);
    const late = attempt !== this.attempts.get(name);
    workload.strays[late ? "add" : "delete"](object.metadata.name);
    if (late) {
      this.world.count("write of a past attempt");
      workload.doubted.add(object.metadata.name);
    }
    return attempt;
  }

  applying(workload, object, name) {
    const attempt = this.attemptOf(workload, object, name);
    // That takes its fields out of an object that stays.
    if (object.data.value === undefined) return this.checkUnwanted(attempt, name, object, "fields released");
    if (!attempt?.choices.flat().some((wanted) => stamp(wanted) === stamp(object)))
      this.world.violate("only what is asked for", `${name} applies ${stamp(object)}`);
    else if (object.data.value === REFUSED) attempt.refused = true;
  }

  workloadWritten(workload, before, after) {
    if (after) {
      workload.seen.add(stamp(after));
      return this.checkListed(workload, after);
    }
    if (!this.sender) return;
    const name = labelOf(before) ?? before.metadata.annotations?.[PRINTED_BY];
    if (isSpared(before) || before.metadata.name === FOREIGN)
      this.world.violate("no unasked deletion", `${before.metadata.name} is never to be deleted`);
    else this.checkUnwanted(this.attemptOf(workload, before, name), name, before, "object deleted");
  }

  private checkUnwanted(attempt, name, { metadata }, what) {
    const lacksIt = (objects) => objects.every((object) => object.metadata.name !== metadata.name);
    this.world.count(`${what} by ${attempt?.action}`);
    if (!attempt?.choices.some(lacksIt) || attempt.refused)
      this.world.violate("no unasked deletion", `${name} removes ${metadata.name}`);
  }

  private checkListed(workload, object) {
    const { name, annotations } = object.metadata;
    const owner = labelOf(object) ?? annotations?.[DELETED_BY];
    if (!owner || workload.condemned || isSpared(object) || workload.strays.has(name)) return;
    const record = this.records.get(owner);
    if (!(labelOf(object) ? record?.inventory.some((entry) => entry.name === name) : record?.commanded))
      this.world.violate("no lost inventory", `${owner} has applied ${name}, and does not list it`);
  }

  runnerStarts({ name, owner, workload, request }) {
    this.world.count(`command to ${request.action}`);
    for (const other of this.world.runners)
      if (other.owner === owner && other.workload === workload && !other.finished)
        this.world.violate("one command at a time", `${name} beside ${other.name}`);
  }

  runnerEnded({ name }) {
    this.world.trace(`${name} has ended`);
  }
}
