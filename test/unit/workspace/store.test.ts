import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { ANNOTATION, finalizerOf } from "../../../lib/api/keys.ts";
import { timestamp } from "../../../lib/encoding/text.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { recordAfterRun } from "../../../lib/workspace/record/after-run.ts";
import { updateRecord } from "../../../lib/workspace/record/update.ts";
import { copiesToKeep } from "../../../lib/workspace/store/format.ts";
import { recoveredRecord } from "../../../lib/workspace/store/recovery.ts";
import { judgeStore, mayClaim, storeCondition, TAKEN_OVER } from "../../../lib/workspace/store/verdict.ts";
import {
  annotated,
  anySnapshot,
  fresh,
  IS,
  merge,
  NOW,
  RUN,
  readState,
  rendered,
  settled,
} from "../../support/snapshots.ts";

const DAY = 86_400_000;
const copy = (serial, days = 0, more = {}) => ({
  file: `${serial}.age`,
  lineage: "L",
  serial,
  resources: 1,
  takenAt: timestamp(NOW - days * DAY),
  ...more,
});
const index = (serial, more = {}) => ({ uid: "earlier", lineage: "L", copies: [copy(serial)], ...more });
const [HERE, THERE] = ["here", "there"].map((uid) => ({ uid, since: "then" }));
const ranUnder = (uid) => annotated({ [ANNOTATION.storeOwner]: uid });
const IN_CLUSTER = { owners: { cluster: { metadata: { uid: "here" } } } };
const FINALIZED = { object: { metadata: { finalizers: [finalizerOf("TerraformCluster")] } } };
const CHANGED = { desired: { rendered: rendered("h2") } };
const [NEW, BUILT] = [fresh(), settled()].map((base) => merge(base, IN_CLUSTER, FINALIZED));

function judged(base, answer, ...changes) {
  const snapshot = merge(base, ...changes);
  return { ...snapshot, store: judgeStore(snapshot, answer) };
}
function brief(snapshot) {
  const decision = decide(snapshot);
  return `${storeCondition(snapshot).reason} ${decision.op ?? decision.do}`;
}

describe("the store's verdict", () => {
  const ended = (how) => ({ owner: HERE, index: index(3, { ended: { how } }) });
  const DOWN = { fault: "down" };

  test.each([
    ["a new object", NEW, { owner: HERE, index: null }, {}, "Owned apply"],
    ["a new object, unanswered", NEW, DOWN, {}, "WaitingForStateStore wait"],
    ["a new object and a full bucket", NEW, { ...DOWN, owner: HERE, index: null }, {}, "WaitingForStateStore wait"],
    ["a new object in an unclaimed cluster", NEW, { owner: null, index: null }, {}, "WaitingForStateStore wait"],
    ["a rebuilt object", NEW, { owner: HERE, index: index(3) }, {}, "Owned takeState"],
    ["a rebuilt object that is being deleted", NEW, { owner: HERE, index: index(3) }, IS.deleting, "Owned takeState"],
    [
      "a rebuilt object with no finalizer",
      NEW,
      { owner: HERE, index: index(3) },
      { object: { metadata: { finalizers: [] } } },
      "Owned wait",
    ],
    ["a rebuilt cluster", NEW, { owner: THERE, index: null }, {}, "OwnedElsewhere wait"],
    [
      "a rebuilt cluster that is deleted again",
      NEW,
      { owner: THERE, index: index(3) },
      IS.deleting,
      "OwnedElsewhere finalize",
    ],
    ["a new object that is deleted", NEW, { owner: HERE, index: null }, IS.deleting, "Owned finalize"],
    [
      "the same, with a full bucket",
      NEW,
      { ...DOWN, owner: HERE, index: null },
      IS.deleting,
      "WaitingForStateStore finalize",
    ],
    ["the same, unanswered", NEW, DOWN, IS.deleting, "WaitingForStateStore wait"],
    ["the same, last seen under another owner", NEW, { ...DOWN, owner: THERE }, IS.deleting, "OwnedElsewhere wait"],
    [
      "the same, with a state that it cannot take yet",
      NEW,
      { ...DOWN, owner: HERE, index: index(3) },
      IS.deleting,
      "WaitingForStateStore wait",
    ],
    ["the name of a destroyed object", NEW, ended("destroyed"), {}, "Owned apply"],
    ["the name of a retained object", NEW, ended("retained"), {}, "RetainedInStore wait"],
    [
      "the same, adopting",
      NEW,
      ended("retained"),
      { object: { spec: { adoptRetainedState: true } } },
      "Owned takeState",
    ],
    ["the same, with a retry", NEW, ended("retained"), annotated({ [ANNOTATION.run]: "retry" }), "Owned apply"],
    ["a lost state", BUILT, { owner: HERE, index: index(3) }, { state: { is: "missing" } }, "Owned wait"],
    [
      "a taking that was cut short",
      BUILT,
      { owner: HERE, index: index(3) },
      { state: { is: "missing" }, record: { recovered: "unchecked" } },
      "Verifying takeState",
    ],
    ["a change, unanswered", BUILT, DOWN, CHANGED, "Owned apply"],
    ["a deletion, unanswered", BUILT, DOWN, IS.deleting, "Owned destroy"],
    ["a deletion after a takeover", BUILT, { owner: THERE, index: index(3) }, IS.deleting, "OwnedElsewhere wait"],
    ["a takeover that is remembered", merge(BUILT, CHANGED), DOWN, ranUnder(TAKEN_OVER), "OwnedElsewhere wait"],
    [
      "a takeover that is undone",
      merge(BUILT, CHANGED),
      { owner: HERE, index: index(3) },
      ranUnder(TAKEN_OVER),
      "Owned apply",
    ],
    ["a move, unanswered", merge(BUILT, CHANGED), DOWN, ranUnder("there"), "WaitingForHandover wait"],
    ["an older state", BUILT, { owner: HERE, index: index(4) }, CHANGED, "StoreAhead wait"],
    ...[
      ["an older state than a retained one", index(4, { ended: { how: "retained" } }), "StoreAhead wait"],
      ["the state that was retained", index(1, { ended: { how: "retained" } }), "Owned apply"],
      ["another state than a retained one", index(4, { lineage: "other", ended: { how: "retained" } }), "Owned apply"],
      ["an older state than a destroyed one", index(4, { ended: { how: "destroyed" } }), "Owned apply"],
    ].map(([name, index, expected]) => [name, BUILT, { owner: HERE, index }, CHANGED, expected]),
    [
      "an older, empty state in a deletion",
      merge(BUILT, IS.deleting),
      { owner: HERE, index: index(4) },
      { state: readState({ resources: 0 }) },
      "StoreAhead wait",
    ],
    [
      "a state of another lineage",
      BUILT,
      { owner: HERE, index: index(1, { lineage: "other" }) },
      CHANGED,
      "StoreAhead wait",
    ],
  ])("on %s", (_, base, answer, change, expected) => expect(brief(judged(base, answer, change))).toBe(expected));

  test.each([
    ["no owner", NEW, null, {}, "now"],
    ["its own Cluster", BUILT, HERE, {}, undefined],
    ["the Cluster that it moved from", BUILT, THERE, ranUnder("there"), "now"],
    ["that Cluster, with only a copied annotation", NEW, THERE, ranUnder("there"), "ifUnused"],
    ["another, after an import", BUILT, THERE, {}, "ifUnused"],
    ["nobody who has taken it over", BUILT, THERE, ranUnder("here"), undefined],
    [
      "nobody who has just claimed it from here",
      NEW,
      { ...THERE, since: timestamp(NOW - 60_000) },
      ranUnder("here"),
      undefined,
    ],
    ["another, who did so long ago", NEW, { ...THERE, since: timestamp(NOW - DAY) }, ranUnder("here"), "ifUnused"],
    [
      "an owner from before it existed",
      merge(BUILT, { object: { metadata: { creationTimestamp: timestamp(NOW) } } }),
      { ...THERE, since: timestamp(NOW - DAY) },
      ranUnder("here"),
      "ifUnused",
    ],
    ["none, after a takeover", BUILT, null, ranUnder(TAKEN_OVER), undefined],
  ])("lets an object claim a cluster from %s", (_, base, owner, change, expected) =>
    expect(mayClaim(merge(base, change), owner)).toBe(expected),
  );

  test("remembers a takeover", () =>
    expect(judged(BUILT, { owner: THERE }, ranUnder("here")).store.claim).toBe(TAKEN_OVER));

  test("takes no owner from before the object existed for a takeover", () => {
    const young = merge(BUILT, { object: { metadata: { creationTimestamp: timestamp(NOW) } } });
    const { store } = judged(young, { owner: { ...THERE, since: timestamp(NOW - DAY) } }, ranUnder("here"));
    expect([store.condition.reason, store.claim]).toEqual(["OwnedElsewhere", undefined]);
  });

  test("adopts no retained state under another owner, and so was not taken over", () => {
    const asking = merge(BUILT, { retainedFrom: "earlier", object: { spec: { adoptRetainedState: true } } });
    const [here, there] = [HERE, THERE].map((owner) => judged(asking, { owner, index: null }, ranUnder("here")));
    expect([decide(here).do, decide(there).do, there.store.claim]).toEqual(["adopt", "wait", undefined]);
  });

  test("starts nothing under another owner, and no first apply without an answer or over a live state", () => {
    const answers = fc.constantFrom({ owner: THERE, index: null }, { fault: "down" }, { owner: HERE, index: index(3) });
    fc.assert(
      fc.property(anySnapshot, answers, (given, answer) => {
        const snapshot = judged(given, answer, IN_CLUSTER);
        const { do: action, op } = decide(snapshot);
        if (answer.owner === THERE) expect(action).not.toBe("start");
        else if (snapshot.state.is === "missing" && action === "start") expect(op).not.toBe("apply");
      }),
      { seed: 1, numRuns: 2000 },
    );
  });
});

describe("a recovered state", () => {
  const answer = { owner: HERE, index: index(3) };
  const taken = (more = {}, record = {}) => ({
    ...BUILT,
    record: recoveredRecord({ ...BUILT.record, ...record }, index(3, more)),
  });
  function checked(snapshot, plan = { add: 0, change: 0, destroy: 0 }) {
    const record = recordAfterRun(
      snapshot,
      { ...RUN, op: "drift" },
      { result: "succeeded", began: true, report: { plan } },
    );
    return { ...snapshot, record: updateRecord({ ...snapshot, record }).record };
  }
  const next = (snapshot, ...changes) => {
    const changed = judged(snapshot, answer, ...changes);
    return brief({ ...changed, record: updateRecord(changed).record });
  };
  const DIFFERS = { add: 1, change: 0, destroy: 0, resources: ["a (create)"] };

  test.each([
    ["is checked first", () => next(taken(), CHANGED), "Verifying drift"],
    ["is checked before a destroy", () => next(taken(), IS.deleting), "Verifying drift"],
    ["goes on if the plan is empty", () => next(checked(taken()), CHANGED), "Owned apply"],
    ["has a change that was pending planned for approval", () => next(checked(merge(taken(), CHANGED))), "Owned plan"],
    [
      "waits if the plan is not empty",
      () => next(checked(taken(), DIFFERS), IS.deleting),
      "RecoveredStateDiffers wait",
    ],
    [
      "then plans after a retry",
      () => next(checked(taken(), DIFFERS), CHANGED, annotated({ [ANNOTATION.run]: "retry" })),
      "Owned plan",
    ],
    [
      "waits after an apply that was under way",
      () => next(checked(taken({ applying: "job" }, { run: RUN })), IS.deleting),
      "Owned wait",
    ],
  ])("%s", (_, outcome, expected) => expect(outcome()).toBe(expected));
});

test.each([
  ["by count", [copy(4), copy(3), copy(2), copy(1)], [4, 3]],
  ["by age", [copy(4), copy(3, 8)], [4]],
  ["never the newest", [copy(4, 99), copy(3, 99)], [4]],
  [
    "never the last with resources",
    [copy(4, 0, { resources: 0 }), copy(3, 0, { resources: 0 }), copy(2, 99)],
    [4, 3, 2],
  ],
  [
    "never a retained one that another lineage has replaced",
    [copy(4), copy(3), copy(9, 99, { lineage: "old", retained: true })],
    [4, 3, 9],
  ],
  ["a retained one that was adopted", [copy(4), copy(3), copy(2, 0, { retained: true })], [4, 3]],
  ["an earlier one of the same serial", [copy(4), copy(4), copy(3)], [4, 3]],
])("copies go %s", (_, copies, kept) =>
  expect(copiesToKeep(copies, { count: 2, days: 7 }, NOW).map(({ serial }) => serial)).toEqual(kept),
);
