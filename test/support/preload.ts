import { afterAll } from "bun:test";
import fc from "fast-check";
import { removeScratch } from "./programs.ts";
import { stopRegistries } from "./registry.ts";
import { stopSandboxes } from "./sandbox.ts";

fc.configureGlobal({ seed: 20261225 });
afterAll(() => Promise.all([stopSandboxes(), stopRegistries()]).then(removeScratch), 180_000);
