import { afterAll, test } from "bun:test";
import { obstacle } from "./support/requirements.ts";

const why = obstacle();
if (why) {
  console.warn(`Skipping the tests against Cluster API: ${why}.`);
  test.skip("CAPTF works with Cluster API's own programs", () => {});
} else {
  const { stopManagement } = await import("./support/management.ts");
  afterAll(stopManagement, 60_000);
  for (const name of ["release", "deployment", "pool", "class", "move"]) await import(`./scenarios/${name}.ts`);
}
