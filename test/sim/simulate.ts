import { join } from "node:path";
import { run } from "../support/programs.ts";

export const simulate = (...flags) => run([process.execPath, join(import.meta.dir, "main.ts"), ...flags]);
