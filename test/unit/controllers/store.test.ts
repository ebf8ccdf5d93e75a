import { expect, test } from "bun:test";
import { MAX_FIRST_LAG, MAX_STORE_LAG, upToDateCondition } from "../../../lib/controllers/store/controller.ts";

const START = 1_000_000;
const LATER = START + 1;

test.each([
  ["nothing to copy", {}, START + 2 * MAX_FIRST_LAG, "UpToDate"],
  ["a recent change", { since: LATER }, LATER + MAX_STORE_LAG, "UpToDate"],
  ["an old change", { since: LATER }, LATER + MAX_STORE_LAG + 1, "Lagging"],
  ["a recent change whose copy has failed", { since: LATER, error: "no" }, LATER, "Lagging"],
  ["the first comparison under way", { since: START }, START + MAX_FIRST_LAG, "UpToDate"],
  ["the first comparison overdue", { since: START }, START + MAX_FIRST_LAG + 1, "Lagging"],
])("a store with %s", (_, backlog, now, reason) => {
  expect(upToDateCondition(backlog, START, now).reason).toBe(reason);
});
