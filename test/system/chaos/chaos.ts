import { expect, test } from "bun:test";
import { readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { ANNOTATION } from "../../../lib/api/keys.ts";
import { ApiError, Unreachable } from "../../../lib/kube/errors.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { CAPI_CRDS, MANAGER_FLAGS, Sandbox } from "../../support/sandbox.ts";
import { Killer } from "./killer.ts";

const KINDS_OF_KILL = 5;

/** Tries until the work gives something, through any outage. */
async function insist(work) {
  for (; ; await Bun.sleep(1000)) {
    try {
      const value = await work();
      if (value) return value;
    } catch (error) {
      if (!(error instanceof Unreachable || error instanceof ApiError)) throw error;
    }
  }
}

const remove = (machine) => insist(() => machine.delete().then(() => true));

/** As a user does while the machine exists: deletes what an apply of unknown outcome has left, and says to go on. */
async function clearOrphans(machine) {
  let answered = "";
  await insist(async () => {
    const object = await machine.get();
    const waiting = object?.status?.conditions?.find(({ reason }) => reason === "ApplyOutcomeUnknown");
    if (waiting && !object.metadata.annotations[ANNOTATION.blockMove] && object.metadata.resourceVersion !== answered) {
      const recorded = await recordedFiles(machine);
      for (const file of readdirSync(machine.cloud).filter((one) => !recorded.includes(one))) {
        machine.cleared.push(file);
        rmSync(join(machine.cloud, file));
      }
      const { resourceVersion } = object.metadata;
      const annotations = { "captf.io/run": "retry" };
      answered = (await machine.patch({ metadata: { resourceVersion, annotations } })).metadata.resourceVersion;
    }
    return !object;
  });
}

/** Of three machines one stays, one goes when it is ready, and one goes at any moment. */
async function live(ns, index, span) {
  const spec = { source: { image: "sandbox.local/tally:v1" } };
  const machine = await insist(() => ns.machine({ name: `m-${index}`, spec }));
  machine.cleared = [];
  void clearOrphans(machine);
  // A Machine that is deleted before Cluster API has seen it leaves its TerraformMachine behind.
  await insist(async () => (await machine.get()).metadata.ownerReferences);
  if (index % 3 === 2) await Bun.sleep(Math.random() * Math.min(20_000, span / 2));
  else await insist(async () => (await machine.condition("Ready"))?.status === "True");
  machine.stays = index % 3 === 0;
  if (!machine.stays) await remove(machine);
  return machine;
}

/** A runner can be killed only while there is one, so machines keep coming until each kind of kill has happened. */
async function startMachines(ns, killer, { machines, span }) {
  const lives = [];
  const missesKills = () => Object.keys(killer.counts).length < KINDS_OF_KILL && lives.length < machines + 30;
  while (lives.length < machines || missesKills()) {
    lives.push(live(ns, lives.length, span));
    await Bun.sleep(span / machines);
  }
  return lives;
}

async function recordedFiles(machine) {
  const { raw } = await machine.state();
  const files = JSON.parse(raw ?? "{}").resources?.filter(({ type }) => type === "local_file") ?? [];
  return files.flatMap(({ instances }) => instances.map(({ attributes }) => basename(attributes.filename))).sort();
}

async function audit(machine, expected) {
  const recorded = await recordedFiles(machine);
  expect(recorded.map((file) => file.split("-")[0])).toEqual(expected);
  expect(readdirSync(machine.cloud).sort(), machine.key.name).toEqual(recorded);
}

async function runChaos(size) {
  const flags = ["--runtime=tofu", ...(CAPI_CRDS ? ["--capi-crds", CAPI_CRDS] : [])];
  await using sandbox = await Sandbox.start(flags, [...MANAGER_FLAGS, "--max-active-jobs=8"]);
  const killer = new Killer(sandbox);
  await killer.makeEtcdDurable();
  const ns = await insist(() => TestNamespace.create(sandbox));
  await insist(() => ns.externalCluster());

  const calm = new AbortController();
  const lives = startMachines(ns, killer, size).then((started) => {
    const all = Promise.all(started);
    void Promise.race([all, Bun.sleep(size.span)]).finally(() => calm.abort());
    return all;
  });
  await killer.run(calm.signal, size.pause);
  const machines = await lives;
  await insist(() => ns.kube.text({ method: "GET", path: "/readyz" }));

  for (const machine of machines) {
    await (machine.stays ? machine.ready() : machine.gone());
    await audit(machine, machine.stays ? ["disk", "server"] : []);
  }
  await Promise.all(machines.filter(({ stays }) => stays).map((machine) => machine.destroy()));
  expect(machines.flatMap(({ cloud }) => readdirSync(cloud))).toEqual([]);
  console.log(
    JSON.stringify({ killed: killer.counts, reportedOrphans: machines.flatMap(({ cleared }) => cleared).length }),
  );
  expect(Object.keys(killer.counts)).toHaveLength(KINDS_OF_KILL);
}

/** The machines are created over `span` milliseconds, and something is killed about every `pause`. */
export function testChaos(size) {
  // The processes are found through /proc.
  test.concurrent.skipIf(process.platform !== "linux")(
    "what exists is what the states record, after everything has been killed at random",
    () => runChaos(size),
  );
}
