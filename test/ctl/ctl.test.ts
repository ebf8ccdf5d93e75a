import { expect, test } from "bun:test";
import { REMEDIES } from "../../lib/ctl/remedies/index.ts";
import { loadScenarios } from "../support/pool.ts";
import { mended } from "../support/remedies.ts";

await loadScenarios(import.meta.dir);

// Not concurrent, so it runs after all of the above.
test("every reason that explain has a command for was ended by it, in some scenario", () => {
  // A manager that is not there has no one command to bring it back.
  expect(Object.keys(REMEDIES).filter((reason) => !mended.has(reason))).toEqual(["NotObserved"]);
});
