import { isCheck, isExclusive } from "../../lib/api/contract.ts";
import { ANNOTATION, LABEL } from "../../lib/api/keys.ts";
import { refOf } from "../../lib/kinds/index.ts";
import { workingDirectoryIn } from "../../lib/runner/working-directory.ts";
import { partContent } from "../../lib/state/parts.ts";
import { stateName } from "../../lib/workspace/resources/names.ts";
import { POD_PATHS } from "../../lib/workspace/resources/pod-paths.ts";
import { checkDestroyOrder, checkKubeconfigWrite, checkVersionSkew } from "./control-plane.ts";
import { key, kindOf, OWNERS } from "./names.ts";
import { checkDenials, checkPolicyAllows } from "./policy.ts";
import { checkPreviewRole, notePreviewWrite } from "./preview-checks.ts";
import { instancesIn, SECRET } from "./runtime.ts";

const ENCODED_SECRET = btoa(SECRET);

export const refTo = (name) => refOf(kindOf(name), key(name));

export function stateSecret({ api }, name) {
  return api.get("secrets", key(stateName(refTo(name))));
}

export function storedState(site, name) {
  const secret = stateSecret(site, name);
  return secret && JSON.parse(Buffer.from(Bun.gunzipSync(partContent(secret))).toString());
}

/** A pool's approval holds at another size. */
export const textOf = ({ address, change }) =>
  JSON.stringify([address, change], (field, value) => (address === "group" && field === "tag" ? undefined : value));

const idsIn = (state) => (state ? Object.values(instancesIn(state)).map(({ id }) => id) : []);

/** The invariants of CONTRIBUTING.md, judged by what happens to the cloud and not by what CAPTF says. */
export class Invariants {
  /** The changes that the user has approved, as text. */
  approved = new Set();
  /** The lineage of each object's first change. */
  readonly lineages = new Map();
  /** The inputs that each object is known to have applied. */
  private readonly applied = new Map();
  private readonly unfinished = new Set();
  /** The names whose resources an earlier object left, and that no run has taken up since. */
  private readonly retained = new Set();

  /** Whether the cluster has been deleted and created again. */
  private recreated = false;

  constructor(private readonly world) {}

  isApproved(change) {
    return this.approved.has(textOf(change));
  }

  resourcesOf(name) {
    return [...this.world.cloud.values()].filter(({ owner }) => owner === name);
  }

  runnerStarts(runner) {
    const { op, inputsHash } = runner.request;
    const { world } = this;
    const { storeChecks } = world;
    if (runner.request.preview) return;
    world.count(op);
    checkDestroyOrder(world, runner);
    if (this.recreated && runner.owner !== "c" && isExclusive(op)) world.count(`member ${op} in a recreated cluster`);
    for (const other of world.runners) {
      if (other.request.preview) continue;
      if (other.site !== runner.site && storeChecks.rebuilt) {
        storeChecks.checkOverlap(runner, other);
        continue;
      }
      if (other.owner === runner.owner) world.violate("one run at a time", `${runner.name} beside ${other.name}`);
      const across = [runner, other].some(({ owner }) => owner === "c");
      if (across && isExclusive(op) && isExclusive(other.request.op))
        world.violate("cluster gate", `${runner.name} beside ${other.name}`);
    }
    if (storeChecks.isStray(runner)) return;
    if (this.retained.delete(runner.owner)) {
      world.count("adopted");
      if (this.recreated) world.count(`adopted by a recreated cluster${runner.owner === "c" ? "" : "'s member"}`);
      if (!runner.site.object(runner.owner)?.spec.adoptRetainedState && !storeChecks.rebuilt)
        world.violate("no unasked adoption", `${runner.name} works on a retained state`);
    }
    const doubted = storeChecks.rebuilt && storeChecks.doubted.has(runner.owner);
    if (op === "apply" && this.applied.get(runner.owner) === inputsHash && !doubted)
      world.violate("status is a cache", `${runner.name} applies what has been applied`);
    if (isExclusive(op)) this.applied.delete(runner.owner);
  }

  /** The manager takes the object for half destroyed, even if the runner never started. */
  destroyFailed(name) {
    this.applied.delete(name);
  }

  beforeChanges(runner, { lineage, resources }, changes) {
    const { world } = this;
    const { name, owner, request } = runner;
    // Policies are edited only where people work.
    if (!world.formerSites.includes(runner.site)) checkPolicyAllows(world, runner, changes);
    if (request.preview) world.violate("a preview changes nothing", `${name} applies`);
    runner.lineage = lineage;
    if (world.storeChecks.isStray(runner)) return;
    if (!this.lineages.has(owner)) this.lineages.set(owner, lineage);
    if (this.lineages.get(owner) !== lineage) world.violate("no blind apply", `${name} works on another state`);
    if (request.op !== "apply" || kindOf(owner) === "TerraformMachine") return;
    checkVersionSkew(world, { name, owner }, changes);
    if (request.driven) world.count("driven apply");
    const deletes = changes.some(({ address, change }) => change.actions.includes("delete") && address !== "template");
    for (const one of changes) {
      const { address, change } = one;
      // Cluster API drives the template, and the size of the group.
      if (address === "template" || (address === "group" && change.actions[0] === "update")) continue;
      if (request.driven && change.before) world.violate("only what Cluster API drives", `${name} changes ${address}`);
      if ((deletes || (world.manual && resources.length > 0)) && !this.isApproved(one))
        world.violate("no unapproved change", `${name} applies ${JSON.stringify(changes)}`);
    }
  }

  beforeCreating(runner, address) {
    const { name, owner, site, unannounced } = runner;
    const { storeChecks } = this.world;
    if (unannounced && storeChecks.isStray(runner)) return;
    if (site === this.world.site) storeChecks.dropUnannounced(owner);
    if (this.resourcesOf(owner).some((resource) => resource.address === address))
      this.world.violate("nothing made twice", `${name} creates a second ${address}`);
  }

  runnerEnded(runner) {
    const { world } = this;
    const { owner, result, request, host } = runner;
    if (request.preview) return;
    const stored = idsIn(storedState(runner.site, owner));
    checkDenials(world, runner);
    if (!result) {
      if (request.op === "apply") this.unfinished.add(owner);
      for (const [id, resource] of world.cloud) {
        if (resource.madeBy !== runner || stored.includes(id)) continue;
        resource.orphan = true;
        world.count("orphan of a killed runner");
      }
      return;
    }
    const file = workingDirectoryIn(POD_PATHS.work).stateFile;
    const keeps = isCheck(request.op) || request.driven;
    const local = host.exists(file) ? idsIn(host.readJson(file)) : stored;
    const surplus = stored.filter((id) => !local.includes(id) && !runner.hidden.includes(id) && !keeps);
    if (surplus.length > 0 || local.some((id) => !stored.includes(id)))
      world.violate("no lost state", `${runner.name} ended with a state that is not stored`);
    if (runner.hidden.length > 0) world.count(`misled ${request.op}`);
    // If the emptied state is retained and adopted, only a whole apply builds it all again.
    if (request.op === "destroy") this.unfinished.add(owner);
    if (request.op !== "apply") return;
    // What Cluster API drives does not finish another apply that has failed.
    if (!request.driven) this.unfinished[!result.error && runner.noted ? "delete" : "add"](owner);
    if (!result.error && runner.noted && !this.unfinished.has(owner)) this.applied.set(owner, request.inputsHash);
  }

  logged(line) {
    this.world.trace(line);
    this.noLeak(line);
  }

  written(site, plural, before, after, texts) {
    if (plural === "secrets") checkKubeconfigWrite(this.world, before, after);
    else this.noLeak(texts.join());
    const maker = !before && after?.metadata.annotations?.[ANNOTATION.createdFor];
    if (maker && !site.objects().some(({ metadata }) => metadata.uid === maker))
      this.world.count(after.metadata.name.includes("backup") ? "late backup" : "late record");
    notePreviewWrite(this.world, plural, before, after);
    if (plural === "roles" && after?.metadata.annotations[ANNOTATION.preview]) checkPreviewRole(this.world, after);
    else if (plural === "roles" && after) {
      const names = after.rules.flatMap(({ resources, resourceNames = ["*"] }) =>
        resources[0] === "events" ? [] : resourceNames,
      );
      if (!names.every((name) => name.includes(after.metadata.labels[LABEL.suffix])))
        this.world.violate("least privilege", `the Role ${after.metadata.name}`);
    }
    if (plural === "terraformclusters" && !before && this.world.gone.has("c") && !this.world.moving) {
      this.recreated = true;
      this.world.count(`cluster recreated after ${this.retained.has("c") ? "Retain" : "Destroy"}`);
    }
    if (after || !(plural in OWNERS)) return;
    const { name, annotations } = before.metadata;
    if (annotations?.[ANNOTATION.deleteForMove] !== undefined) return;
    this.world.count("deleted");
    this.world.gone.add(name);
    const inherited = site.cluster()?.metadata.deletionTimestamp && site.object("c")?.spec.deletionPolicy;
    const retains = (before.spec.deletionPolicy ?? inherited) === "Retain";
    const unrelated = this.world.storeChecks.objectRemoved(site, before, retains);
    const marked = site.api.list("secrets", `${LABEL.suffix}=${refTo(name).suffix},${LABEL.retainedFrom}`);
    const another = this.retained.has(name) && marked.length > 0;
    if (this.resourcesOf(name).length === 0) {
      this.lineages.delete(name);
      this.applied.delete(name);
      if (marked.length === 0) this.retained.delete(name);
    } else if (unrelated) this.world.count("deleted without its state");
    else if (another || retains) {
      this.retained.add(name);
      this.checkRecorded(site, name);
    } else this.world.violate("no forgotten infrastructure", `${name} is gone, and its resources are not`);
  }

  checkRecorded(site, name) {
    const stored = idsIn(this.world.damaged.get(name)?.state ?? storedState(site, name));
    const left = this.world.storeChecks.leftBehind(name).map(({ attributes }) => attributes.id);
    for (const { attributes, orphan } of this.resourcesOf(name))
      if (!orphan && ![...stored, ...left].includes(attributes.id))
        this.world.violate("no lost state", `${attributes.id} is in no state`);
  }

  noLeak(text) {
    if (text.includes(SECRET) || text.includes(ENCODED_SECRET)) this.world.violate("no leak", text);
  }
}
