import { readdirSync } from "node:fs";
import { join } from "node:path";

// Bun overlaps only the tests of one file. In files of their own, each scenario's slowest test would leave the
// machine idle. Those with the longest tests start first, for the same reason.
const SLOWEST = ["drift.ts", "approvals.ts", "pools.ts"];

const directory = join(import.meta.dir, "scenarios");
for (const file of new Set([...SLOWEST, ...readdirSync(directory).sort()])) await import(join(directory, file));
