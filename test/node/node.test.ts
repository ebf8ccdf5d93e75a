import { readdirSync } from "node:fs";
import { join } from "node:path";

// One pool, as in test/e2e.
const directory = join(import.meta.dir, "scenarios");
for (const file of readdirSync(directory).sort()) await import(join(directory, file));
