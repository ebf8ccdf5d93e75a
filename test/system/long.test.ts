import { loadScenarios } from "../support/pool.ts";

// These need neither root nor Go, but would take `npm test` past its 12 minutes.
await loadScenarios(import.meta.dir, "{package/package,chaos/short,state/large}.ts");
