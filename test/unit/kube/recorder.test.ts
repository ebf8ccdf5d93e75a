import { expect, test } from "bun:test";
import { EVENT_SENDERS, MAX_UNSENT_EVENTS, Recorder } from "../../../lib/kube/recorder.ts";

test("a full backlog of Normal Events neither displaces a Warning nor delays it", async () => {
  const sent = [];
  const kube = { create: async (_, { type }) => sent.push(type) };
  const recorder = new Recorder(kube, { controller: "c", instance: "i", action: "a" }, () => {});
  const record = (type) => recorder.record({ name: "n" }, { reason: "R", type, note: "" });
  for (let count = 0; count < MAX_UNSENT_EVENTS.Normal + 100; count++) record("Normal");
  record("Warning");
  await recorder.flush(60_000);
  // Some were under way before it.
  expect([sent.indexOf("Warning"), sent.length]).toEqual([EVENT_SENDERS, EVENT_SENDERS + 1 + MAX_UNSENT_EVENTS.Normal]);
});
