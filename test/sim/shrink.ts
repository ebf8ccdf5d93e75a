/** Drops steps, many at a time and then fewer, for as long as the same invariant breaks. */
async function shrunk(World, failing, invariant) {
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

export async function explain(flags, World, seed, failing, error) {
  const least = await shrunk(World, failing, error.invariant);
  const world = new World(least, {});
  const { message, stack, invariant } = await world.run().catch((again) => again);
  if (flags.trace) console.log(world.lines.join("\n"));
  console.log(`Seed ${seed} breaks ${invariant ? message : stack}`);
  console.log(`Shrunk to ${least.steps.length} steps${least.manual ? ", Manual" : ""}:`);
  for (const step of least.steps) console.log(`  ${JSON.stringify(step)}`);
  const kinds = ["addons", "store", "shards"].flatMap((flag) => (flags[flag] ? ` --${flag}` : [])).join("");
  console.log(`See all of it with: npm run sim -- --seed ${seed} --schedules 1${kinds} --trace`);
}
