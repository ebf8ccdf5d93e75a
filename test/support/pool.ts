import { join } from "node:path";

/**
 * Loads the scenario files that match a pattern into one pool. Bun overlaps only the tests of one file, so in files of
 * their own each one's slowest test would leave the machine idle. The slowest start first, for the same reason.
 * A hook, or a test that is not concurrent, would make the whole pool wait for it.
 */
export async function loadScenarios(directory, pattern, slowest = []) {
  const files = [...new Bun.Glob(pattern).scanSync(directory)].sort();
  for (const file of new Set([...slowest, ...files])) await import(join(directory, file));
}
