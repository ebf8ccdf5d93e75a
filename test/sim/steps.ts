import fc from "fast-check";
import { WRITE_FAULTS } from "./client.ts";

export const small = fc.nat(2);
export const delay = fc.constantFrom(100, 2000, 12_000, 40_000);
const trap = { how: fc.constantFrom(...WRITE_FAULTS), writes: fc.nat(14), delay };
export const pick = (list, index) => list[index % list.length];

/** What befalls managers and runners. `watched` has the resources whose caches may go stale. */
export const processFaults = (watched) => ({
  "trap manager": [
    6,
    { which: small, ...trap },
    ({ site }, { which, ...trap }) => {
      const kube = pick(site.managers, which);
      kube.traps.push({ ...trap, crash: () => site.crash(kube, trap.delay) });
    },
  ],
  "trap runner": [3, { ...trap, writes: fc.nat(4) }, (world, trap) => world.runnerTraps.push(trap)],
  "stale cache": [
    3,
    { which: small, plural: fc.constantFrom(...watched), delay },
    ({ site, clock }, { which, plural, delay }) => pick(site.managers, which).holdBack(plural, clock.now + delay),
  ],
  "second manager": [
    3,
    {},
    ({ site, shards }) => site.managers.length <= shards.length && site.managers.push(site.startManager()),
  ],
  "kill runner": [2, { which: small }, ({ runners }, { which }) => pick([...runners], which)?.kill()],
  evict: [
    2,
    { which: small, plural: fc.constantFrom("pods", "jobs") },
    ({ site: { api } }, { which, plural }) => {
      const newest = api.list(plural).at(-1 - (which % 2));
      if (newest) api.delete(plural, newest.metadata);
    },
  ],
});

/** One of the actions, each of which is its weight, the arbitraries of its arguments, and its function. */
export const stepOf = (actions) =>
  fc.oneof(
    ...Object.entries(actions).map(([act, [weight, args]]) => ({
      weight,
      arbitrary: fc.record({
        wait: fc.constantFrom(0, 30, 150, 400, 900, 3000, 15_000),
        act: fc.constant(act),
        ...args,
      }),
    })),
  );
