import { loadScenarios } from "../support/pool.ts";

// These need neither root nor Go, but would take `npm test` past its 12 minutes.
await loadScenarios(import.meta.dir, "{state,addons,tools,manager,ctl}/*.ts", [
  "package/package.ts",
  "chaos/short.ts",
  "state/large.ts",
]);
