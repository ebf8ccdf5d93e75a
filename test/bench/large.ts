import { readFileSync } from "node:fs";
import { identities } from "../../lib/api/kinds.ts";
import { ADAPTERS } from "../../lib/kinds/index.ts";
import { coreEvents, secrets } from "../../lib/kube/builtin.ts";
import { Informer } from "../../lib/kube/informer.ts";
import { pathOf } from "../../lib/kube/resource.ts";
import { allInformers, createCaches } from "../../lib/observe/caches.ts";
import { RECORD_LIST_OPTIONS } from "../../lib/state/records.ts";
import { Minio } from "../support/minio.ts";
import { Sandbox } from "../support/sandbox.ts";
import { statusRatio } from "./commands.ts";
import { createFleet, createMachines, PER_CLUSTER, SHARDS } from "./fleet.ts";
import { LATENCY_OBJECTS, latency } from "./latency.ts";
import { BenchManager } from "./manager.ts";
import { cpuOf, say, sumOf, timed, upTo, waitFor } from "./measure.ts";
import { startSite } from "./site.ts";

const WRITE = /apiserver_request_total\{(?=.*verb="(POST|PUT|PATCH|APPLY|DELETE)")(?!.*reviews")/;
/** Those of the objects that run modules. */
const OBJECT_CONTROLLERS = new RegExp(ADAPTERS.map(({ kind }) => kind.toLowerCase()).join("|"));

async function serverCounts(kube) {
  const text = await kube.text({ method: "GET", path: "/metrics", accept: "text/plain" });
  const only = (more) => sumOf(text, new RegExp(WRITE.source + more));
  return {
    writes: only(""),
    events: only('(?=.*group="events.k8s.io")'),
    jobs: sumOf(text, /apiserver_request_total\{(?=.*resource="jobs")(?=.*verb="POST")/),
    introductions: sumOf(text, /apiserver_request_total\{(?=.*resource="selfsubjectreviews")/),
    secretReads: sumOf(text, /apiserver_request_total\{(?=.*resource="secrets")(?=.*verb="GET")(?=.*code="200")/),
  };
}

async function gainSince(kube, before) {
  return Object.fromEntries(
    Object.entries(await serverCounts(kube)).map(([name, count]) => [name, count - before[name]]),
  );
}

const processOf = (home, component) => home.started().find(([name]) => name === component)[1];
const processCpu = ({ home }, component) => cpuOf(processOf(home, component).pid);

/** Waits for the Events that are still on their way, and returns the number of all the manager's writes. */
async function eventsSent(manager) {
  let writes = -1;
  await waitFor(async () => {
    const last = writes;
    writes = await manager.writes();
    return writes === last;
  }, 2000);
  return writes;
}

/** The size that counts against etcd's quota. */
async function etcdBytes({ home }) {
  const { pid } = processOf(home, "etcd");
  const url = /--listen-client-urls=([^\0]+)/.exec(readFileSync(`/proc/${pid}/cmdline`, "utf8"))[1];
  return sumOf(await (await fetch(`${url}/metrics`)).text(), /etcd_mvcc_db_total_size_in_bytes/);
}

/** Waits for so many objects and add-ons to be ready, and for the store to have them. */
async function bringUp({ kube, sandbox }, manager, objects, addons = 0) {
  using _ = manager.probe();
  const [before, serverCpu] = [await serverCounts(kube), processCpu(sandbox, "kube-apiserver")];
  const done = (text) =>
    sumOf(text, /captf_ready\{.*\}(?= 1$)/) >= objects &&
    sumOf(text, /captf_addon_ready\{.*\}(?= 1$)/) >= addons &&
    sumOf(text, /captf_state_store_lag_seconds/) === 0;
  const milliseconds = await timed(async () => {
    await manager.ready();
    await waitFor(async () => done(await manager.scrape()), Math.max(500, objects));
  });
  await manager.idle();
  const writes = await eventsSent(manager);
  const { events } = await gainSince(kube, before);
  return {
    seconds: milliseconds / 1000,
    managerCpuSeconds: cpuOf(manager.pid) / 1000,
    serverCpuSeconds: (processCpu(sandbox, "kube-apiserver") - serverCpu) / 1000,
    writes: writes - events,
    events,
  };
}

/** What one machine costs, with nothing else in the fleet. `binary` is another release of captf to measure. */
export async function machineFigures(binary = undefined) {
  const size = 30;
  await using site = await startSite(binary);
  await createMachines(site.kube, size);
  await using manager = new BenchManager(site.sandbox);
  const objects = size * (PER_CLUSTER + 1);
  const { writes, events, serverCpuSeconds, managerCpuSeconds } = await bringUp(site, manager, objects);
  return Object.fromEntries(
    Object.entries({ writes, events, serverCpuSeconds, managerCpuSeconds }).map(([name, total]) => [
      name,
      total / objects,
    ]),
  );
}

async function atRest(manager, seconds) {
  const [before, cpu] = [await manager.writes(), cpuOf(manager.pid)];
  await Bun.sleep(seconds * 1000);
  const corePercent = (cpuOf(manager.pid) - cpu) / (seconds * 10);
  return { seconds, corePercent, writes: (await manager.writes()) - before };
}

/** The lists that the manager starts with, all at once, and with no parsing beyond the page's token. */
function listRaw(kube) {
  const list = async ({ resource, options: { labelSelector, fieldSelector, metadataOnly, pageSize = 250 } }) => {
    const accept = metadataOnly ? "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1" : undefined;
    for (let next = ""; next !== undefined; ) {
      const query = { labelSelector, fieldSelector, limit: pageSize, continue: next };
      const page = await kube.text({ method: "GET", path: pathOf(resource, {}), query, accept, timeoutFactor: 4 });
      next = /"continue":"([^"]+)"/.exec(page)?.[1];
    }
  };
  const listed = allInformers(createCaches(kube, ADAPTERS, undefined)).filter(({ options }) => !options.changesOnly);
  return timed(() => Promise.all([...listed, { resource: secrets, options: RECORD_LIST_OPTIONS }].map(list)));
}

async function restart({ kube, sandbox }, size, restSeconds) {
  const rawSeconds = (await listRaw(kube)) / 1000;
  const before = await serverCounts(kube);
  const began = performance.now();
  await using manager = new BenchManager(sandbox);
  const times = {};
  {
    using _ = manager.probe();
    const note = (name) => Object.assign(times, { [name]: (performance.now() - began) / 1000 });
    await manager.ready();
    note("cachedSeconds");
    await manager.idle(Math.max(100, size), OBJECT_CONTROLLERS);
    note("reconciledSeconds");
    await manager.idle(Math.max(100, size));
    await waitFor(async () => sumOf(await manager.scrape(), /captf_state_store_lag_seconds/) === 0, 1000);
    note("seconds");
  }
  const { jobs, secretReads, introductions } = await gainSince(kube, before);
  // To ask for one's own name is a POST, but stores nothing.
  const writes = (await manager.writes()) - introductions;
  const rest = await atRest(manager, restSeconds);
  const held = { peakMib: manager.peak, cached: await manager.cachedObjects() };
  return { ...times, rawSeconds, jobs, writes, secretReads, rest, ...held, stallMs: manager.stall };
}

/** One of four, after all have labelled what they own. Until then each also caches the others' Secrets and locks. */
async function oneShard({ sandbox }, size) {
  const start = async (index) => {
    await using manager = new BenchManager(sandbox, { shard: `shard-${index}` });
    await manager.idle(Math.max(100, size));
    return { peakMib: manager.peak, cached: await manager.cachedObjects() };
  };
  await Promise.all(upTo(SHARDS).map(start));
  return start(0);
}

/** A fault that hits every object: the identity no longer allows any namespace. Each must get its Warning. */
async function fleetWideFault({ kube, sandbox }, size, objects) {
  const over = new AbortController();
  const warnings = new Informer(kube, coreEvents, { fieldSelector: "reason=IdentityNotAllowed", changesOnly: true });
  void warnings.run(over.signal, console.error);
  await warnings.synced;
  await kube.patch(
    identities,
    { name: "cloud" },
    { spec: { allowedNamespaces: { selector: null, list: ["default"] } } },
  );
  await using manager = new BenchManager(sandbox);
  using _ = manager.probe();
  await manager.idle(Math.max(100, size), OBJECT_CONTROLLERS);
  await eventsSent(manager);
  over.abort();
  return { droppedWarnings: objects - warnings.size, peakMib: manager.peak, stallMs: manager.stall };
}

/** As after a long outage. The node leaves the Jobs running, so their number is how many may run at once. */
async function overdue({ kube, sandbox, node }, size) {
  node.take = () => true;
  const before = await serverCounts(kube);
  await using manager = new BenchManager(sandbox, { driftInterval: "1s" });
  await manager.idle(Math.max(100, size), OBJECT_CONTROLLERS);
  return { jobs: (await gainSince(kube, before)).jobs };
}

export async function fleetFigures(size, restSeconds) {
  await using site = await startSite();
  await using workload = await Sandbox.start(["--no-manager", "--no-node", "--no-capi"]);
  await using minio = await Minio.create();
  const { kube, sandbox } = site;
  const figures = { clusters: size };
  say(`Creating ${size} clusters`);
  await minio.install(kube);
  await createFleet(site, size, workload);
  {
    say("Bring-up");
    await using manager = new BenchManager(sandbox);
    figures.bringUp = await bringUp(site, manager, size * (PER_CLUSTER + 2), 2 * size);
    figures.etcdBytes = await etcdBytes(sandbox);
    say(`Status, after ${JSON.stringify(figures.bringUp)} and ${manager.peak} MiB`);
    figures.status = await statusRatio(sandbox);
    say("Latency");
    figures.latency = await latency(site, manager);
    Object.assign(figures, { peakMib: manager.peak, stallMs: manager.stall });
  }
  say(`Restart, after ${JSON.stringify(figures)}`);
  figures.restart = await restart(site, size, restSeconds);
  say(`One shard, after ${JSON.stringify(figures.restart)}`);
  figures.shard = await oneShard(site, size);
  say("Restart, with every check overdue");
  figures.overdue = await overdue(site, size);
  say("A fault in every object");
  figures.fault = await fleetWideFault(site, size, size * (PER_CLUSTER + 2) + LATENCY_OBJECTS);
  return figures;
}
