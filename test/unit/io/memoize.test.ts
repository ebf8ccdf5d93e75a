import { expect, test } from "bun:test";
import { memoize } from "../../../lib/io/memoize.ts";

test("a result is computed once, even if it is undefined, until there are too many", () => {
  const computed = [];
  const remembered = memoize(2, (name) => void computed.push(name));
  for (const name of "ababca") remembered(name);
  expect(computed.join("")).toBe("abca");
});

test("arguments with the same key share a result", () => {
  const copy = memoize(2, (list) => [...list], String);
  expect(copy([1])).toBe(copy([1]));
  expect(copy([2])).toEqual([2]);
});
