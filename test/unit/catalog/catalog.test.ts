import { expect, test } from "bun:test";
import { METRICS } from "../../../lib/catalog/metrics.ts";

test("only the nine per-object gauges have a namespace and a name, and other labels are closed sets", () => {
  const open = Object.entries(METRICS).filter(
    ([name, { labels }]) => name !== "captf_build_info" && Object.values(labels).includes(null),
  );
  expect(open).toHaveLength(9);
  for (const [, { type, labels }] of open)
    expect([type, Object.keys(labels).filter((label) => !labels[label])]).toEqual(["gauge", ["namespace", "name"]]);
});
