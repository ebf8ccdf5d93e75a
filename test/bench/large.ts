import { ADAPTERS } from "../../lib/kinds/index.ts";
import { secrets } from "../../lib/kube/builtin.ts";
import { pathOf } from "../../lib/kube/resource.ts";
import { allInformers, createCaches } from "../../lib/observe/caches.ts";
import { RECORD_LIST_OPTIONS } from "../../lib/state/records.ts";
import { noise } from "../support/states.ts";
import { statusRatio } from "./commands.ts";
import { createFleet, PER_CLUSTER } from "./fleet.ts";
import { latency, rawWrite } from "./latency.ts";
import { BenchManager } from "./manager.ts";
import { cpuOf, inParallel, say, sumOf, timed, upTo, waitFor } from "./measure.ts";
import { startSite } from "./site.ts";

const WRITE = /apiserver_request_total\{(?=.*verb="(POST|PUT|PATCH|APPLY|DELETE)")(?!.*reviews")/;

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

/** Writes a second, 32 at a time, while nothing else runs. One in six is a machine's status, as in a bring-up. */
async function ceiling({ kube, unmanaged }) {
  const keys = await Promise.all(upTo(32).map((index) => unmanaged(`wide-${index}`)));
  const rounds = 25;
  const write = async (key) => {
    for (const serial of upTo(rounds)) {
      await rawWrite(kube, key, serial + 1);
      for (const step of upTo(5))
        await kube.apply(secrets, { metadata: key, data: { content: noise(1000, 5 * serial + step) } });
    }
  };
  return (keys.length * rounds * 6) / ((await timed(() => inParallel(keys, keys.length, write))) / 1000);
}

async function bringUp({ kube }, manager, size) {
  const objects = size + Math.ceil(size / PER_CLUSTER);
  using _ = manager.probe();
  const before = await serverCounts(kube);
  const milliseconds = await timed(async () => {
    await manager.ready();
    await waitFor(async () => sumOf(await manager.scrape(), /captf_ready\{.*\}(?= 1$)/) >= objects, size);
  });
  const [seconds, gained] = [milliseconds / 1000, await gainSince(kube, before)];
  await manager.idle();
  // The last Events are still on their way.
  let [writes, events] = [-1, 0];
  await waitFor(async () => {
    const last = writes;
    [{ writes }, { events }] = [await manager.requests(), await serverCounts(kube)];
    return writes === last;
  }, 2000);
  return {
    seconds,
    writeRate: gained.writes / seconds,
    writesEach: (writes - events) / objects,
    eventsEach: events / objects,
  };
}

async function atRest(manager, seconds) {
  const [before, cpu] = [await manager.requests(), cpuOf(manager.pid)];
  await Bun.sleep(seconds * 1000);
  const corePercent = (cpuOf(manager.pid) - cpu) / (seconds * 10);
  const { writes, looks } = await manager.requests();
  return { seconds, corePercent, writes: writes - before.writes, looks: looks - before.looks };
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
  {
    using _ = manager.probe();
    await manager.idle(size / 10);
  }
  const seconds = (performance.now() - began) / 1000;
  const { jobs, secretReads, introductions } = await gainSince(kube, before);
  // To ask for one's own name is a POST, but stores nothing.
  const writes = (await manager.requests()).writes - introductions;
  const rest = restSeconds ? await atRest(manager, restSeconds) : undefined;
  return { seconds, rawSeconds, jobs, writes, secretReads, rest, peakMib: manager.peak, stallMs: manager.stall };
}

/** As after a long outage. The node leaves the Jobs running, so their number is how many may run at once. */
async function overdue({ kube, sandbox, node }, size) {
  node.take = () => true;
  const before = await serverCounts(kube);
  await using manager = new BenchManager(sandbox, "1s");
  await manager.idle(size / 10);
  return { jobs: (await gainSince(kube, before)).jobs };
}

export async function fleetFigures(size, restSeconds) {
  await using site = await startSite();
  const { kube, sandbox } = site;
  const figures = { machines: size, ceiling: await ceiling(site) };
  say(`Creating ${size} machines`);
  await createFleet(kube, size);
  {
    say("Bring-up");
    await using manager = new BenchManager(sandbox);
    figures.bringUp = await bringUp(site, manager, size);
    say(`At rest, after ${JSON.stringify(figures.bringUp)} and ${manager.peak} MiB`);
    figures.rest = await atRest(manager, restSeconds);
    figures.status = await statusRatio(sandbox);
    say("Latency");
    figures.latency = await latency(site, manager, "latency");
    Object.assign(figures, { peakMib: manager.peak, stallMs: manager.stall });
  }
  say(`Restart, after ${JSON.stringify(figures)}`);
  // After a bring-up that outlasts --sync-period, periodic looks are always due. After a restart none is, for a while.
  figures.restart = await restart(site, size, figures.rest.looks > 0 ? restSeconds : 0);
  say("Restart, with every check overdue");
  figures.overdue = await overdue(site, size);
  return figures;
}
