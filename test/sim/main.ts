import { createHash } from "node:crypto";
import { parseArgs } from "node:util";
import fc from "fast-check";
import { removeSafeguard } from "./mutations.ts";

// It replaces the clock, so it needs a process of its own.
const { values: flags } = parseArgs({
  options: {
    seed: { type: "string", default: "1" },
    schedules: { type: "string", default: "1000" },
    without: { type: "string" },
    steps: { type: "string", multiple: true },
    shards: { type: "boolean" },
    store: { type: "boolean" },
    trace: { type: "boolean" },
  },
});
if (flags.without) removeSafeguard(flags.without);
const actions = await import("./actions.ts");
const { World } = await import("./world.ts");

const schedule = actions.schedules(flags.store, flags.shards);
const counts = {};
const digest = createHash("sha256");

/** Drops steps, many at a time and then fewer, for as long as the same invariant breaks. */
async function shrunk(failing, invariant) {
  let least = failing;
  for (let size = Math.ceil(least.steps.length / 2); size > 0; ) {
    const before = least;
    for (let end = least.steps.length; end > 0; end -= size) {
      const fewer = { ...least, steps: withoutSteps(least.steps, Math.max(0, end - size), end) };
      const error = await new World(fewer, {}).run().catch((thrown) => thrown);
      if (error && error.invariant === invariant) least = fewer;
    }
    if (size > 1 || least === before) size >>= 1;
  }
  return least;
}

/** The later steps keep their times. */
function withoutSteps(steps, from, to) {
  const waited = steps.slice(from, to).reduce((sum, { wait }) => sum + wait, 0);
  const later = steps.slice(to).map((step, index) => (index === 0 ? { ...step, wait: step.wait + waited } : step));
  return [...steps.slice(0, from), ...later];
}

async function explain(seed, failing, error) {
  const least = await shrunk(failing, error.invariant);
  const world = new World(least, {});
  const { message, stack, invariant } = await world.run().catch((again) => again);
  if (flags.trace) console.log(world.lines.join("\n"));
  console.log(`Seed ${seed} breaks ${invariant ? message : stack}`);
  console.log(`Shrunk to ${least.steps.length} steps, ${least.manual ? "Manual" : "Automatic"}:`);
  for (const step of least.steps) console.log(`  ${JSON.stringify(step)}`);
  console.log(
    `See all of it with: npm run sim -- --seed ${seed} --schedules 1${flags.store ? " --store" : ""}${flags.shards ? " --shards" : ""} --trace`,
  );
}

for (let index = 0; index < Number(flags.schedules); index++) {
  const seed = Number(flags.seed) + index;
  const [sampled] = fc.sample(schedule, { seed, numRuns: 1, unbiased: true });
  // With given steps, a seed picks only the apply policy and the latencies. Several lists take turns.
  if (flags.steps) sampled.steps = JSON.parse(flags.steps[index % flags.steps.length]);
  const world = new World(sampled, counts);
  const error = await world.run().catch((thrown) => thrown);
  if (error) {
    await explain(seed, sampled, error);
    process.exit(1);
  }
  digest.update(world.lines.join());
}
console.log(JSON.stringify({ schedules: Number(flags.schedules), digest: digest.digest("hex"), counts }, null, 2));
process.exit(0);
