import { afterEach, beforeEach, expect, jest, test } from "bun:test";
import { stuckKey } from "../../../lib/controllers/queues.ts";
import { nextTurn } from "../../../lib/io/turns.ts";
import { WorkQueue } from "../../../lib/kube/queue.ts";

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

async function pass(milliseconds = 0) {
  jest.advanceTimersByTime(milliseconds);
  for (let turn = 0; turn < 20; turn++) await nextTurn();
}

function queueOf(work, concurrency = 1) {
  const [seen, errors, stop] = [[], [], new AbortController()];
  const record = async (key) => {
    seen.push(key);
    return work(key);
  };
  const queue = new WorkQueue({ concurrency, work: record, onError: (key) => errors.push(key) });
  return { queue, seen, errors, stop, run: () => queue.run(stop.signal) };
}

test("duplicates merge, and changes go before resyncs", async () => {
  const { queue, seen, run } = queueOf(() => undefined);
  for (const [key, priority] of [
    ["slow"],
    ["raised", "low"],
    ["a", "high"],
    ["a", "high"],
    ["a", "low"],
    ["raised", "high"],
  ])
    queue.add(key, priority);
  void run();
  await pass();
  expect(seen).toEqual(["a", "raised", "slow"]);
});

test("a stream of changes does not starve a resync", async () => {
  const { queue, seen, run, stop } = queueOf((key) => (key === "busy" ? queue.add("busy") : stop.abort()));
  queue.add("busy", "high");
  queue.add("due", "low");
  await run();
  expect(seen.indexOf("due")).toBe(9);
});

test("a key is never worked twice at once, and a change meanwhile is not lost", async () => {
  const gate = Promise.withResolvers();
  const { queue, seen, run } = queueOf(() => gate.promise, 4);
  void run();
  for (let times = 0; times < 3; times++) {
    queue.add("a");
    await pass();
  }
  expect(seen).toEqual(["a"]);
  gate.resolve(undefined);
  await pass();
  expect(seen).toEqual(["a", "a"]);
});

test("no more keys are worked than the concurrency allows, and a stop waits for those", async () => {
  const gate = Promise.withResolvers();
  const { queue, seen, run, stop } = queueOf(() => gate.promise, 2);
  for (const key of "abc") queue.add(key);
  void run().then(() => seen.push("stopped"));
  await pass();
  stop.abort();
  await pass();
  expect(seen).toEqual(["a", "b"]);
  gate.resolve(undefined);
  await pass();
  expect(seen).toEqual(["a", "b", "stopped"]);
});

test("work that never waits still lets the event loop turn between any two keys", async () => {
  const { queue, seen, run } = queueOf(() => void nextTurn().then(() => seen.push("turn")), 32);
  for (const key of "abc") queue.add(key);
  void run();
  await pass();
  expect(seen).toEqual(["a", "turn", "b", "turn", "c", "turn"]);
});

test("failures back off, a success resets that, and a delay is honoured", async () => {
  const script = ["fail", "fail", 5000, "fail", undefined];
  const { queue, seen, errors, run } = queueOf(() => {
    const next = script.shift();
    if (next === "fail") throw new Error(next);
    return next;
  });
  queue.add("a");
  void run();
  await pass();
  for (const [index, delay] of [200, 400, 5000, 200].entries()) {
    await pass(delay - 1);
    expect(seen).toHaveLength(index + 1);
    await pass(1);
    expect(seen).toHaveLength(index + 2);
  }
  expect(errors).toHaveLength(3);
});

test("a manager counts as wedged only once a reconcile has gone on for ten minutes", async () => {
  const { queue, run } = queueOf(() => new Promise(() => {}));
  for (const key of ["stuck", "waiting"]) queue.add(key);
  void run();
  await pass(599_000);
  expect([stuckKey([queue]), queue.waiting()]).toEqual([undefined, ["waiting"]]);
  await pass(2000);
  expect(stuckKey([queue])).toBe("stuck");
});
