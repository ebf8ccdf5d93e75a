import { afterAll } from "bun:test";
import fc from "fast-check";
import { stopSandboxes } from "./sandbox.ts";

fc.configureGlobal({ seed: 20261225 });
afterAll(stopSandboxes, 180_000);
