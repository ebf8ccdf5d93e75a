import fc from "fast-check";
import { ANNOTATION, LABEL } from "../../lib/api/keys.ts";
import { planName, stateName } from "../../lib/core/names.ts";
import { listBackups } from "../../lib/state/backup.ts";
import { emptyState } from "../../lib/state/codec.ts";
import { partSecret } from "../../lib/state/parts.ts";
import { refTo, stateSecret, storedState } from "./invariants.ts";
import { startManager } from "./manager.ts";
import { key, Site } from "./site.ts";

const WAYS = ["crash before", "crash after", "lost request", "lost reply", "late write", "stall"];
const WATCHED = ["secrets", "leases", "jobs", "pods", "terraformclusters", "terraformmachines", "clusters", "machines"];

const name = fc.constantFrom("c", "m0", "m1");
const small = fc.nat(2);
const delay = fc.constantFrom(100, 2000, 12_000, 40_000);
const trap = { how: fc.constantFrom(...WAYS), writes: fc.nat(14), delay };
const pick = (list, index) => list[index % list.length];

export function addMachine({ site, born }, name) {
  if (born.has(name) || !site.cluster() || site.cluster().metadata.deletionTimestamp) return;
  born.add(name);
  site.add(name, {}, { clusterName: "c", bootstrap: { dataSecretName: "bootstrap" } });
}

/** As a user does: reads the text of the plan that the status offers, and names its hash. */
export function approve({ site, checks, manual }) {
  const hash = site.object("c")?.status?.plan?.planHash;
  const text = site.api.get("secrets", key(planName(refTo("c"))));
  if (!hash) return;
  // A write of an earlier run may have landed on it.
  if (text?.metadata.annotations["captf.io/plan-hash"] !== hash)
    return site.annotate("c", { [ANNOTATION.run]: "retry" });
  checks.approved.add(Buffer.from(Bun.gunzipSync(Buffer.from(text.data.plan, "base64"))).toString());
  site.annotate("c", { [manual ? ANNOTATION.approvePlan : ANNOTATION.approveDestructivePlan]: hash });
}

export function pause({ site }, paused) {
  if (site.cluster()) site.api.patch("clusters", key("c"), { spec: { paused } });
}

function removeState({ api }, name) {
  const head = key(stateName(refTo(name)));
  if (!api.get("secrets", head)) return;
  api.patch("secrets", head, { metadata: { finalizers: null } });
  api.delete("secrets", head);
}

/** Not under a runner, since what that then makes is rightly refused a place in the state. */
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
export function mend(world) {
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
  const deleting = () => [site.cluster(), ...site.api.list("machines")].some((one) => one.metadata.deletionTimestamp);
  if (!site.cluster() || deleting() || world.damaged.size > 0) return;
  world.moving = true;
  pause(world, true);
  while (site.objects().some(({ metadata }) => metadata.annotations?.[ANNOTATION.blockMove])) await clock.sleep(1000);
  const target = new Site(world);
  await site.copyTo(target);
  Object.assign(world, { site: target, moving: false });
  pause(world, false);
  world.count("moved");
  clock.after(60_000, () => site.stopManagers());
}

/** What people do, each with its weight and the arbitraries of its arguments. None of it during a move. */
const DEEDS = {
  "edit cidr": [3, { to: small }, ({ site }, { to }) => site.patch("c", { spec: { variables: { cidr: to } } })],
  "edit tag": [2, { to: small }, ({ site }, { to }) => site.patch("c", { spec: { variables: { tag: to } } })],
  approve: [3, {}, approve],
  "add machine": [2, {}, (world) => addMachine(world, "m1")],
  delete: [2, { name }, ({ site }, { name }) => site.remove(name)],
  retain: [1, { name }, ({ site }, { name }) => site.patch(name, { spec: { deletionPolicy: "Retain" } })],
  pause: [1, { on: fc.boolean() }, (world, { on }) => pause(world, on)],
  check: [1, { name }, ({ site }, { name }) => site.annotate(name, { [ANNOTATION.run]: "drift" })],
  "lose status": [1, { name }, ({ site }, { name }) => site.patch(name, { status: null })],
  damage: [1, { name, foreign: fc.boolean() }, damage],
  move: [1, {}, move],
};

const FAULTS = {
  "trap manager": [
    6,
    { which: small, ...trap },
    ({ site }, { which, ...trap }) => {
      const kube = pick(site.managers, which);
      kube.traps.push({ ...trap, crash: () => site.crash(kube, trap.delay) });
    },
  ],
  "trap runner": [3, { ...trap, writes: fc.nat(4) }, (world, trap) => world.runnerTraps.push(trap)],
  "stale cache": [
    3,
    { which: small, plural: fc.constantFrom(...WATCHED), delay },
    ({ site, clock }, { which, plural, delay }) => pick(site.managers, which).lag.set(plural, clock.now + delay),
  ],
  "second manager": [3, {}, ({ site }) => site.managers.length < 2 && site.managers.push(startManager(site))],
  "kill runner": [2, { which: small }, ({ runners }, { which }) => pick([...runners], which)?.kill()],
  evict: [
    2,
    { which: small, plural: fc.constantFrom("pods", "jobs") },
    ({ site: { api } }, { which, plural }) => {
      const newest = api.list(plural).at(-1 - (which % 2));
      if (newest) api.delete(plural, newest.metadata);
    },
  ],
  "cloud fails": [1, {}, (world) => world.failures++],
};

export function perform(world, { act, wait: _, ...args }) {
  if (act in FAULTS || !world.moving) (FAULTS[act] ?? DEEDS[act])[2](world, args);
}

const step = fc.oneof(
  ...Object.entries({ ...DEEDS, ...FAULTS }).map(([act, [weight, args]]) => ({
    weight,
    arbitrary: fc.record({ wait: fc.constantFrom(0, 30, 150, 400, 900, 3000, 15_000), act: fc.constant(act), ...args }),
  })),
);

export const schedule = fc.record({
  steps: fc.array(step, { maxLength: 20, size: "max" }),
  manual: fc.boolean(),
  /** Seeds the latencies. */
  timing: fc.noShrink(fc.nat()),
});
