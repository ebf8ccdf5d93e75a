import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { removeSafeguard, useModelCaches } from "./mutations.ts";
import { runWorkers } from "./workers.ts";

// It replaces the clock, so it needs a process of its own.
const { values: flags } = parseArgs({
  options: {
    seed: { type: "string", default: "1" },
    schedules: { type: "string" },
    minutes: { type: "string" },
    workers: { type: "string" },
    /** Set for a worker: which of them it is. */
    worker: { type: "string" },
    without: { type: "string" },
    steps: { type: "string", multiple: true },
    addons: { type: "boolean" },
    shards: { type: "boolean" },
    store: { type: "boolean" },
    trace: { type: "boolean" },
  },
});

function numberOf(flag, fallback, isValid = (value) => Number.isInteger(value) && value > 0) {
  const value = Number(flags[flag] ?? fallback);
  if (flags[flag] === undefined || isValid(value)) return value;
  console.error(`--${flag} cannot be ${flags[flag]}`);
  process.exit(2);
}

const share = {
  seed: numberOf("seed", 1, Number.isInteger),
  schedules: numberOf("schedules", flags.minutes ? Infinity : 1000),
  minutes: numberOf("minutes", Infinity, (value) => value > 0),
  workers: numberOf("workers", flags.minutes ? availableParallelism() : 1),
  worker: Number(flags.worker ?? 0),
};

async function runHere() {
  if (flags.without) removeSafeguard(flags.without);
  useModelCaches();
  const { runSchedules } = await import("./schedules.ts");
  return runSchedules(flags, share);
}

const totals = await (share.workers > 1 && !flags.worker ? runWorkers(share.workers) : runHere());
if (totals) {
  const { counts, digest, schedules, cpuSeconds } = totals;
  console.log(JSON.stringify({ counts, digest, cpuSeconds: Number(cpuSeconds.toFixed(1)), schedules }, null, 2));
}
process.exit(totals ? 0 : 1);
