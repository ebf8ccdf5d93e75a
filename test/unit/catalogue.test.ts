import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { MANAGER_EVENTS, RUNNER_EVENTS } from "../../lib/catalog/events.ts";
import { METRICS } from "../../lib/catalog/metrics.ts";
import { ROOT } from "../support/programs.ts";

test("only the nine per-object gauges have a namespace and a name, and other labels are closed sets", () => {
  const open = Object.entries(METRICS).filter(
    ([name, { labels }]) => name !== "captf_build_info" && Object.values(labels).includes(null),
  );
  expect(open).toHaveLength(9);
  for (const [, { type, labels }] of open)
    expect([type, Object.keys(labels).filter((label) => !labels[label])]).toEqual(["gauge", ["namespace", "name"]]);
});

const SOURCES = join(ROOT, "../shared/sources");

// The published catalogues are not part of this repository.
describe.skipIf(!existsSync(SOURCES))("the catalogue holds the published", () => {
  const rows = (file) =>
    readFileSync(join(SOURCES, file), "utf8")
      .split("\n")
      .filter((line) => /^\w+ \|/.test(line))
      .map((line) => line.split(/ ?\| ?/));

  test("Events, with their types and kinds", () => {
    const events = { ...MANAGER_EVENTS, ...RUNNER_EVENTS };
    expect(rows("events.txt")).toHaveLength(59);
    for (const [reason, type, kinds] of rows("events.txt")) {
      expect(events[reason], reason).toMatchObject({
        type: type.includes(" or ") ? "Either" : type,
        on: expect.arrayContaining(kinds.split(", ")),
      });
    }
  });

  test("metrics, with their types and labels", () => {
    expect(
      Object.entries(METRICS).map(([name, { type, labels }]) => [name, type, Object.keys(labels).join(", ")]),
    ).toEqual(expect.arrayContaining(rows("metrics.txt").map((row) => row.slice(0, 3))));
  });
});
