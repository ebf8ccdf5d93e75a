import { loadScenarios } from "../support/pool.ts";

await loadScenarios(import.meta.dir, ["sandbox.ts", "drift.ts", "approvals.ts", "pools.ts"]);
