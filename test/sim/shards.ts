import fc from "fast-check";
import { LABEL } from "../../lib/api/keys.ts";

/** Gives an object to the other shard: one that is running, or else the named one. Its owner stays where it is. */
function reshard(world, step) {
  const [running] = world.runners;
  const name = running?.owner ?? step.name;
  const from = world.site.object(name)?.metadata.labels[LABEL.watchFilter];
  if (!from) return;
  world.count(running ? "resharded in a run" : "resharded");
  world.site.patch(name, { metadata: { labels: { [LABEL.watchFilter]: world.shards.find((one) => one !== from) } } });
}

export const SHARD_ACTIONS = { reshard };

const change = fc.record({
  at: fc.nat(20),
  name: fc.constantFrom("c", "m0", "m1", "p"),
  wait: fc.constantFrom(0, 30, 150, 400, 900),
});

/** Puts changes of shard among the other steps. A schedule with one has two shards from the start. */
export const withShards = fc
  .array(change, { minLength: 1, maxLength: 8 })
  .map(
    (changes) => (steps) =>
      changes.reduce(
        (all, { at, ...step }) => all.toSpliced(at % (all.length + 1), 0, { act: "reshard", ...step }),
        steps,
      ),
  );
