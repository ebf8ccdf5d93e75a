import fc from "fast-check";
import { ANNOTATION, LABEL } from "../../lib/api/keys.ts";
import { listBackups } from "../../lib/state/backup.ts";
import { emptyState } from "../../lib/state/codec.ts";
import { partSecret } from "../../lib/state/parts.ts";
import { planName } from "../../lib/workspace/resources/names.ts";
import { CONTROL_PLANE_ACTIONS, deleteForeignKubeconfig, withControlPlane } from "./control-plane.ts";
import { refTo, stateSecret, storedState, textOf } from "./invariants.ts";
import { key } from "./names.ts";
import { POLICY_ACTIONS, withPolicy } from "./policy.ts";
import { PREVIEW_ACTIONS, withPreview } from "./previews.ts";
import { SHARD_ACTIONS, withShards } from "./shards.ts";
import { pick, processFaults, small, stepOf } from "./steps.ts";
import { answerStore, STORE_ACTIONS, STORE_FAULTS, withStateStore } from "./store.ts";

const WATCHED = [
  "secrets",
  "leases",
  "jobs",
  "pods",
  "terraformclusters",
  "terraformmachines",
  "clusters",
  "machines",
  "terraformmachinepools",
];

const name = fc.constantFrom("c", "m0", "m1", "p");
const machine = fc.constantFrom("m0", "m1");

/** Not if an earlier machine left a damaged state, since CAPTF cannot then know that there was one. */
export function addMachine({ site, damaged }, { name, adopt }) {
  const taken = site.api.get("machines", key(name)) || damaged.has(name);
  if (taken || !site.cluster() || site.cluster().metadata.deletionTimestamp) return;
  site.add(name, { adoptRetainedState: adopt }, { clusterName: "c", bootstrap: { dataSecretName: "bootstrap" } });
}

function retain({ site }, { name }) {
  site.patch(name, { spec: { deletionPolicy: "Retain" } });
}

export function addCluster({ site, damaged, manual }, { adopt }) {
  if (site.cluster() || damaged.has("c")) return;
  const spec = { identityRef: { name: "cloud" }, variables: { cidr: 0, tag: 0 }, adoptRetainedState: adopt };
  site.add("c", { ...spec, applyPolicy: manual ? "Manual" : "Automatic" });
}

/** Deletes an object through its owner, and waits up to 15 seconds for the owner to go. */
async function removeAndWait(world, args, owners) {
  const { site, clock } = world;
  if (args.retain) retain(world, args);
  site.remove(args.name);
  for (let polls = 0; polls < 50 && site.api.get(owners, key(args.name)); polls++) await clock.sleep(300);
}

async function replace(world, args) {
  await removeAndWait(world, args, "machines");
  if (!world.moving) addMachine(world, args);
}

/** The new cluster gets a machine at once, as it would from a manifest. */
async function recreateCluster(world, { retain, adopt, adoptMachine }) {
  await removeAndWait(world, { name: "c", retain }, "clusters");
  if (world.moving) return;
  addCluster(world, { adopt });
  addMachine(world, { name: "m0", adopt: adoptMachine });
}

function discard({ api }, secret) {
  api.patch("secrets", secret, { metadata: { finalizers: null } });
  if (api.get("secrets", secret)) api.delete("secrets", secret);
}

const shows = ({ status }, wanted) => status?.conditions?.some(({ reason }) => reason === wanted);

/** As a user does: adopts where the status asks for it. */
export function adoptWhereAsked(world) {
  const { site, gone } = world;
  for (const object of site.objects().filter(({ metadata }) => gone.has(metadata.name))) {
    const { name, annotations = {} } = object.metadata;
    if (shows(object, "RetainedStateFound")) {
      if (name === "c") world.count("recreated cluster waits for adoption");
      site.patch(name, { spec: { adoptRetainedState: true } });
    }
    if (ANNOTATION.hold in annotations) site.annotate(name, { [ANNOTATION.hold]: null });
  }
}

/** As a user does: deletes what a killed runner has left in the cloud, and says to go on. */
function clearOrphans(world, name) {
  world.count("unknown outcome");
  world.storeChecks.lookIntoCloud(name);
  for (const [id, { owner, orphan }] of world.cloud) if (owner === name && orphan) world.cloud.delete(id);
  world.site.annotate(name, { [ANNOTATION.run]: "retry" });
}

/** As a user does: reads the text of the plan that the status offers, and names its hash. */
function approve(world, object) {
  const { site, checks } = world;
  const { name } = object.metadata;
  const hash = object.status.plan.planHash;
  const text = site.api.get("secrets", key(planName(refTo(name))));
  const again = () => site.annotate(name, { [ANNOTATION.run]: "retry" });
  // A write of an earlier run may have landed on it.
  if (text?.metadata.annotations["captf.io/plan-hash"] !== hash) return again();
  const changes = JSON.parse(Buffer.from(Bun.gunzipSync(Buffer.from(text.data.plan, "base64"))).toString());
  world.storeChecks.lookIntoCloud(name);
  const exists = ({ address }) => checks.resourcesOf(name).some((resource) => resource.address === address);
  if (object.status.plan.recreate && changes.some((one) => !one.change.before && exists(one))) return again();
  for (const change of changes) checks.approved.add(textOf(change));
  site.annotate(name, { [ANNOTATION.approvePlan]: hash });
}

/** As a user does who knows that the instance runs. Drift checks are off here, so no other refresh would come. */
function refresh(world, name) {
  world.count("instance wrongly missing");
  world.site.annotate(name, { [ANNOTATION.run]: "refresh" });
}

/** Gives each object that waits for a person its answer. Not while it has a Job, whose end the status lags behind. */
export function answer(world) {
  for (const object of world.site.objects()) {
    const { name, annotations = {} } = object.metadata;
    if (annotations[ANNOTATION.blockMove] || answerStore(world, object)) continue;
    if (shows(object, "KubeconfigSecretConflict")) deleteForeignKubeconfig(world);
    if (shows(object, "ApplyOutcomeUnknown")) clearOrphans(world, name);
    else if (object.status?.plan) approve(world, object);
    else if (shows(object, "ProviderIDMissing") || shows(object, "InstanceTerminated")) refresh(world, name);
  }
}

function addPool({ site, damaged }) {
  const taken = site.api.get("machinepools", key("p")) || damaged.has("p");
  if (taken || !site.cluster() || site.cluster().metadata.deletionTimestamp) return;
  const template = { spec: { bootstrap: { dataSecretName: "pool-bootstrap" } } };
  site.add("p", { applyPolicy: site.object("c")?.spec.applyPolicy }, { clusterName: "c", replicas: 1, template });
}

function rotateToken({ site: { api } }) {
  const { metadata, data } = api.get("secrets", key("pool-bootstrap"));
  api.patch("secrets", metadata, { data: { value: btoa(`${atob(data.value)}+`) } });
}

function scale({ site: { api } }, { to }) {
  if (api.get("machinepools", key("p"))) api.patch("machinepools", key("p"), { spec: { replicas: to + 1 } });
}

function openFirewall({ checks }) {
  const firewall = checks.resourcesOf("p").find(({ address }) => address === "firewall");
  if (firewall) firewall.attributes = { ...firewall.attributes, tag: "open" };
}

/** The next run of the object is told that one of its resources does not exist. */
function mislead({ checks, hidden }, { name, which }) {
  const resource = pick(checks.resourcesOf(name), which);
  if (resource) hidden.set(name, [resource.attributes.id]);
}

function removeState(site, name) {
  const head = stateSecret(site, name);
  if (head) discard(site, head.metadata);
}

/** Not while a runner works, since the runner would then rightly refuse to store what it creates. */
function damage(world, { name, foreign }) {
  const { site } = world;
  const state = storedState(site, name);
  if (!state?.resources.length || world.damaged.has(name) || [...world.runners].some(({ owner }) => owner === name))
    return;
  const secret = stateSecret(site, name);
  world.count(foreign ? "foreign state" : "lost state");
  world.damaged.set(name, { state, secret });
  const { data } = partSecret({}, Buffer.from(Bun.gzipSync(emptyState("another"))));
  if (foreign) site.api.patch("secrets", secret.metadata, { data });
  else removeState(site, name);
}

/** Restores a backup of the very state that was damaged if there is one, and else puts a copy of its Secret back. */
export function repairDamage(world) {
  const { site } = world;
  for (const [name, { state, secret }] of world.damaged) {
    const ref = refTo(name);
    const owned = site.api.list("secrets", `${LABEL.suffix}=${ref.suffix}`).map(({ metadata }) => metadata);
    if (site.object(name) && listBackups(ref, owned).some(({ serial }) => serial === state.serial))
      site.annotate(name, { [ANNOTATION.restoreState]: String(state.serial) });
    else {
      removeState(site, name);
      site.api.create("secrets", secret);
    }
  }
}

async function move(world) {
  const { site, clock } = world;
  const deleting = () => [site.cluster(), ...site.members()].some((one) => one.metadata.deletionTimestamp);
  if (!site.cluster() || deleting() || world.damaged.size > 0) return;
  world.moving = true;
  world.site.pause(true);
  while (site.objects().some(({ metadata }) => metadata.annotations?.[ANNOTATION.blockMove])) await clock.sleep(1000);
  const target = site.successor();
  await site.copyTo(target);
  world.storeChecks.moved(site);
  Object.assign(world, { site: target, moving: false });
  world.site.pause(false);
  world.count("moved");
  if (world.storeChecks.begun) world.count("moved with a store");
  clock.after(60_000, () => site.stopManagers());
}

/** What people do, each with its weight and the arbitraries of its arguments. None of it during a move. */
const USER_ACTIONS = {
  "edit cidr": [3, { to: small }, ({ site }, { to }) => site.patch("c", { spec: { variables: { cidr: to } } })],
  "edit tag": [2, { to: small }, ({ site }, { to }) => site.patch("c", { spec: { variables: { tag: to } } })],
  answer: [3, {}, answer],
  "add pool": [3, {}, addPool],
  "rotate token": [2, {}, rotateToken],
  scale: [1, { to: small }, scale],
  "open firewall": [1, {}, openFirewall],
  "add machine": [2, { name: machine, adopt: fc.boolean() }, addMachine],
  replace: [2, { name: machine, retain: fc.boolean(), adopt: fc.boolean() }, replace],
  "add cluster": [1, { adopt: fc.boolean() }, addCluster],
  "recreate cluster": [2, { retain: fc.boolean(), adopt: fc.boolean(), adoptMachine: fc.boolean() }, recreateCluster],
  delete: [2, { name }, ({ site }, { name }) => site.remove(name)],
  retain: [1, { name }, retain],
  pause: [1, { on: fc.boolean() }, (world, { on }) => world.site.pause(on)],
  check: [1, { name }, ({ site }, { name }) => site.annotate(name, { [ANNOTATION.run]: "drift" })],
  "lose status": [1, { name }, ({ site }, { name }) => site.patch(name, { status: null })],
  damage: [1, { name, foreign: fc.boolean() }, damage],
  move: [1, {}, move],
};

const FAULTS = {
  ...processFaults(WATCHED),
  "cloud misleads": [2, { name, which: small }, mislead],
  "cloud fails": [1, {}, (world) => world.failures++],
};

export function perform(world, { act, wait: _, ...args }) {
  if (act in STORE_FAULTS) STORE_FAULTS[act](world, args);
  else if (act in FAULTS || !world.moving)
    (
      STORE_ACTIONS[act] ??
      CONTROL_PLANE_ACTIONS[act] ??
      PREVIEW_ACTIONS[act] ??
      POLICY_ACTIONS[act] ??
      SHARD_ACTIONS[act] ??
      (FAULTS[act] ?? USER_ACTIONS[act])[2]
    )(world, args);
}

/** With `alwaysStore`, each has a state store, and otherwise one in eight. With `sharded`, each has two shards. */
export const schedules = (alwaysStore, sharded) =>
  fc
    .record({
      steps: fc.array(stepOf({ ...USER_ACTIONS, ...FAULTS }), { maxLength: 20, size: "max" }),
      manual: fc.boolean(),
      /** Seeds the latencies. */
      timing: fc.nat(),
      // A schedule with a control plane takes three times as long.
      extend: fc.oneof(
        { weight: 11, arbitrary: fc.constant((steps) => steps) },
        withControlPlane,
        withPreview,
        withPolicy,
      ),
      addStore: fc.oneof({ weight: alwaysStore ? 0 : 7, arbitrary: fc.constant((steps) => steps) }, withStateStore),
      addShards: sharded ? withShards : fc.constant((steps) => steps),
    })
    .map(({ steps, extend, addStore, addShards, ...rest }) => ({ steps: addStore(addShards(extend(steps))), ...rest }));
