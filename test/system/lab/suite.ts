import { describe, test } from "bun:test";
import { whyNoLab } from "./namespaces.ts";

/** A group of tests that says why it is skipped, outside a lab. */
export function inLab(title, tests) {
  if (process.env.CAPTF_LAB) return describe.concurrent(title, tests);
  console.warn(`Skipping "${title}": ${whyNoLab() ?? "only the suite's npm script starts its lab"}.`);
  describe.skip(title, tests);
}

/** Tests that each go on from where the one before ended. Several such series run at the same time. */
export function inOrder(title, steps) {
  inLab(title, () => {
    let previous = Promise.resolve();
    for (const [name, step] of Object.entries(steps)) {
      const [before, ended] = [previous, Promise.withResolvers()];
      previous = ended.promise;
      previous.catch(() => {});
      test(name, async () => {
        try {
          await before;
          await step();
          ended.resolve();
        } catch (error) {
          ended.reject(new Error("An earlier step failed."));
          throw error;
        }
      });
    }
  });
}
