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
    steps: { type: "string" },
    trace: { type: "boolean" },
  },
});
if (flags.without) removeSafeguard(flags.without);
const actions = await import("./actions.ts");
const { World } = await import("./world.ts");

// With given steps, a seed picks only the apply policy and the latencies.
const schedule = actions.schedule.map((one) => (flags.steps ? { ...one, steps: JSON.parse(flags.steps) } : one));
const counts = {};
const digest = createHash("sha256");

async function shrunk(seed, invariant) {
  const keeps = (one) =>
    new World(one, {}).run().then(
      () => true,
      (error) => error.invariant !== invariant,
    );
  const { counterexample } = await fc.check(fc.asyncProperty(schedule, keeps), { seed, numRuns: 1, unbiased: true });
  return counterexample[0];
}

async function explain(seed, error) {
  const least = await shrunk(seed, error.invariant);
  const world = new World(least, {});
  const { message, stack, invariant } = await world.run().catch((again) => again);
  if (flags.trace) console.log(world.lines.join("\n"));
  console.log(`Seed ${seed} breaks ${invariant ? message : stack}`);
  console.log(`Shrunk to ${least.steps.length} steps, ${least.manual ? "Manual" : "Automatic"}:`);
  for (const step of least.steps) console.log(`  ${JSON.stringify(step)}`);
  console.log(`See all of it with: npm run sim -- --seed ${seed} --schedules 1 --trace`);
}

for (let index = 0; index < Number(flags.schedules); index++) {
  const seed = Number(flags.seed) + index;
  const world = new World(fc.sample(schedule, { seed, numRuns: 1, unbiased: true })[0], counts);
  const error = await world.run().catch((thrown) => thrown);
  if (error) {
    await explain(seed, error);
    process.exit(1);
  }
  digest.update(world.lines.join());
}
console.log(JSON.stringify({ schedules: Number(flags.schedules), digest: digest.digest("hex"), counts }, null, 2));
process.exit(0);
