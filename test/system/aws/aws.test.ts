import { loadScenarios } from "../../support/pool.ts";

await loadScenarios(import.meta.dir, "scenarios/*.ts");
