import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Informer } from "../../../lib/kube/informer.ts";
import { logError } from "../../../lib/sandbox/controller.ts";
import { say } from "../measure.ts";
import { ControllerProcess } from "./controller.ts";

/** Longer than the 5 seconds for which tofu-controller waits after it has deleted a pod. */
const QUIET_MS = 10_000;

const timeLimit = (objects) => 120 + 20 * objects;

/** Waits until so many objects of the resource are Ready. It watches, since polling would load the API server. */
export async function allReady(kube, controller, resource, objects) {
  const [informer, over] = [new Informer(kube, resource), new AbortController()];
  const isReady = ({ status }) => status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
  void informer.run(over.signal, logError);
  try {
    const holds = () => informer.values().filter(isReady).toArray().length === objects;
    await controller.until(`every ${resource.kind} being Ready`, timeLimit(objects), holds);
  } finally {
    over.abort();
  }
}

/** Waits for what follows the last Ready, such as the deletion of pods. */
export function settled({ audit }, controller, objects) {
  const quiet = async () => {
    const position = audit.position;
    await Bun.sleep(QUIET_MS);
    return (await controller.idleAfter(objects)) && audit.position === position;
  };
  return controller.until("coming to rest", timeLimit(objects), quiet, 0);
}

/** The time is that until `done`. The other figures also cover what follows it. */
async function fromStart(site, objects, done, then = async () => {}) {
  const position = site.audit.position;
  await using controller = new ControllerProcess(site);
  await done(controller);
  const { seconds } = controller;
  await settled(site, controller, objects);
  const { cpuSeconds, peakMib } = controller;
  const figures = { seconds, cpuSeconds, peakMib, ...site.audit.countSince(position, site.user) };
  await then(controller);
  return figures;
}

async function atRest({ audit, user }, controller, seconds) {
  const [position, before] = [audit.position, controller.cpuSeconds];
  controller.resetPeak();
  await Bun.sleep(seconds * 1000);
  const { cpuSeconds, peakMib } = controller;
  return { cpuSeconds: cpuSeconds - before, peakMib, ...audit.countSince(position, user) };
}

/** Measures one controller, whose objects exist and have not been reconciled. */
export async function measurePhases(site, { objects, restSeconds }) {
  const figures = {};
  say(`${site.name}: converging`);
  const converged = (controller) => allReady(site.kube, controller, site.resource, objects);
  figures.converging = await fromStart(site, objects, converged, async (controller) => {
    const made = readdirSync(join(site.clusterHome, "machines")).length;
    if (made !== objects) throw new Error(`${site.name} has ${objects} Ready objects, but made ${made} instances`);
    say(`${site.name}: at rest`);
    figures.rest = await atRest(site, controller, restSeconds);
  });
  say(`${site.name}: restarting`);
  const reconciled = (controller) =>
    controller.until("reconciling every object", timeLimit(objects), () => controller.idleAfter(objects), 200);
  figures.restart = await fromStart(site, objects, reconciled);
  return figures;
}
