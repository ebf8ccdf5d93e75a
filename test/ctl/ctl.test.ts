import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { REMEDIES } from "../../lib/ctl/remedies/index.ts";
import { mended } from "../support/remedies.ts";

// One pool, as in test/e2e.
const directory = join(import.meta.dir, "scenarios");
for (const file of readdirSync(directory).sort()) await import(join(directory, file));

// Not concurrent, so it runs after all of the above.
test("every reason that explain has a command for was ended by it, in some scenario", () => {
  // A manager that is not there has no one command to bring it back.
  expect(Object.keys(REMEDIES).filter((reason) => !mended.has(reason))).toEqual(["NotObserved"]);
});
