import fc from "fast-check";
import { schedules } from "./actions.ts";
import { addonSchedules } from "./addons/actions.ts";
import { AddonWorld } from "./addons/world.ts";
import { explain } from "./shrink.ts";
import { World } from "./world.ts";

/** Every so many seeds have add-ons in place of modules. */
const ADDON_TURN = 8;

/** Runs one worker's share of the seeds. Resolves to its totals, or to nothing once it has explained a failure. */
export async function runSchedules(flags, share) {
  const moduleSchedules = schedules(flags.store, flags.shards);
  const mixed = !flags.store && !flags.shards && !flags.steps;
  const totals = { counts: {}, digest: 0, schedules: 0 };
  const inTime = () => Bun.nanoseconds() < share.minutes * 60e9;
  for (let index = share.worker; index < share.schedules && inTime(); index += share.workers) {
    const seed = share.seed + index;
    const hasAddons = flags.addons || (mixed && seed % ADDON_TURN === 0);
    const [Kind, schedule] = hasAddons ? [AddonWorld, addonSchedules] : [World, moduleSchedules];
    const [sampled] = fc.sample(schedule, { seed, numRuns: 1, unbiased: true });
    // With given steps, a seed picks only the apply policy and the latencies. Several lists take turns.
    if (flags.steps) sampled.steps = JSON.parse(flags.steps[index % flags.steps.length]);
    const world = new Kind(sampled, totals.counts);
    const error = await world.run().catch((thrown) => thrown);
    if (error) return explain(flags, Kind, seed, sampled, error);
    // A sum, so that it does not depend on the number of workers.
    totals.digest += Bun.hash.crc32(world.lines.join());
    totals.schedules++;
  }
  const { user, system } = process.cpuUsage();
  return { ...totals, cpuSeconds: (user + system) / 1e6 };
}
