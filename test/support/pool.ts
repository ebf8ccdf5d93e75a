import { readdirSync } from "node:fs";
import { join } from "node:path";

/**
 * Makes one pool of the tests in a suite's folder `scenarios`. Bun overlaps only the tests of one file, so in files of
 * their own each one's slowest test would leave the machine idle. The slowest start first, for the same reason.
 */
export async function loadScenarios(suite, slowest = []) {
  const directory = join(suite, "scenarios");
  for (const file of new Set([...slowest, ...readdirSync(directory).sort()])) await import(join(directory, file));
}
