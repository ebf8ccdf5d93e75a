import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { refOf } from "../../../lib/kinds/index.ts";
import { waitingPlan } from "../../../lib/workspace/decide/apply.ts";
import { digestOf } from "../../../lib/workspace/inputs/image.ts";
import { recordAfterRun } from "../../../lib/workspace/record/after-run.ts";
import { decodeRecord } from "../../../lib/workspace/record/format.ts";
import { backupsToPrune, jobsToPrune, stateToBackUp } from "../../../lib/workspace/resources/retention.ts";
import { runnerRbac } from "../../../lib/workspace/resources/runner-rbac.ts";
import { outcomeOf, startProblemOf } from "../../../lib/workspace/run/outcome.ts";
import { decodeResult, encodeResult } from "../../../lib/workspace/run/result.ts";
import { IS, LOST, merge, NOW, RUN, readState, rendered, settled } from "../../support/snapshots.ts";
import { releasedObjects } from "../../support/upgrade.ts";

const result = (more = {}) => ({ version: 1, job: RUN.job, began: true, steps: [], ...more });
const error = (kind) => ({ error: { kind, summary: "why" } });
const job = (type, reason = undefined) => ({
  metadata: {},
  status: { conditions: [{ type, status: "True", reason }] },
});
const pod = (terminated, more = {}) => ({
  metadata: {},
  status: {
    containerStatuses: [
      { name: "source", state: { terminated: { startedAt: "2030-01-01T00:00:00Z", exitCode: 1, ...terminated } } },
    ],
    ...more,
  },
});
const said = (report) => pod({ message: JSON.stringify(report) });
const DIGEST = `sha256:${"a".repeat(64)}`;

test.each([
  ["a result of success", { job: job("Complete"), pod: said(result()) }, "succeeded", true],
  [
    "a success just before the deadline",
    { job: job("Failed", "DeadlineExceeded"), note: { result: JSON.stringify(result()) } },
    "succeeded",
    true,
  ],
  ["a complete Job with no result", { job: job("Complete"), pod: pod({ exitCode: 0 }) }, "failed", true],
  [
    "another Job's result",
    { job: job("Complete"), note: { job: RUN.job, result: JSON.stringify(result({ job: "other" })) } },
    "failed",
    true,
  ],
  ["a failed init", { job: job("Failed"), pod: said(result({ began: false, ...error("step") })) }, "failed", false],
  [
    "a blocked plan",
    { job: job("Failed"), pod: said(result({ began: false, ...error("blocked") })) },
    "blocked",
    false,
  ],
  ["SIGTERM", { job: job("Failed"), pod: said(result(error("interrupted"))) }, "interrupted", true],
  [
    "SIGTERM at the deadline",
    { job: job("Failed", "DeadlineExceeded"), pod: said(result(error("interrupted"))) },
    "deadline",
    true,
  ],
  ["an OOM kill", { job: job("Failed"), pod: pod({ reason: "OOMKilled" }) }, "failed", true],
  [
    "an eviction with no result",
    { job: job("Failed"), pod: pod({}, { conditions: [{ type: "DisruptionTarget", status: "True" }] }) },
    "interrupted",
    true,
  ],
  [
    "an eviction for the pod's own use of disk",
    { job: job("Failed"), pod: pod({ message: JSON.stringify(result(error("interrupted"))) }, { reason: "Evicted" }) },
    "failed",
    true,
  ],
  ["a Job removed before it took the lock", { note: { job: "earlier" } }, "interrupted", false],
  ["a Job removed after it took the lock", { note: { job: RUN.job } }, "interrupted", true],
  ["a run of which nothing is left, not even Leases", { leased: false }, "interrupted", true],
])("%s", (_name, remains, expected, began) => {
  expect(outcomeOf(RUN, { note: {}, leased: true, ...remains })).toMatchObject({ result: expected, began });
});

const killed = { job: job("Failed"), pod: pod({ reason: "OOMKilled" }) };
const noted = (progress) => ({ ...killed, note: { progress: { job: RUN.job, unrecorded: [], ...progress } } });

test.each([
  ["was killed before it created anything", noted({ creating: false }), undefined],
  ["was killed before it took the lock", noted({ job: "earlier", creating: true }), undefined],
  ["was killed while it created", noted({ creating: true, unrecorded: ["a (id=1)"] }), ["a (id=1)"]],
  ["was killed before it could say what it created", noted({ creating: true }), []],
  ["was killed and left no note", killed, []],
  [
    "was cancelled in the moment that it started",
    { pod: pod({ exitCode: 143, startedAt: "2030-01-01T00:00:00Z" }) },
    undefined,
  ],
  ["was ended by SIGTERM with the lock", { pod: pod({ exitCode: 143 }), note: { job: RUN.job } }, []],
  ["failed with its state stored", { pod: said(result(error("step"))) }, undefined],
  ["could not store what it created", { pod: said(result({ unsaved: true, unrecorded: ["a"] })) }, ["a"]],
  ["could not store a state with nothing new", { pod: said(result({ unsaved: true, unrecorded: [] })) }, undefined],
])("what the state may lack after an apply that %s", (_name, remains, unrecorded) => {
  expect(outcomeOf(RUN, { note: {}, leased: true, ...remains }).unrecorded).toEqual(unrecorded);
});

test("a record that the first release wrote reads whole, and its plan waits under the same hash", () => {
  const { data } = releasedObjects().find(({ metadata }) => metadata.name === "captf-inputs-c-c");
  const released = JSON.parse(atob(data["record.json"]));
  const record = decodeRecord(JSON.stringify(released));
  expect(record).toEqual(released);
  const state = readState({ lineage: record.lineage, inputsHash: record.inputs.hash });
  const snapshot = { ...settled(), record, state, desired: { rendered: rendered(record.plan.inputsHash) } };
  expect(waitingPlan(snapshot).approvalHash).toBe(released.plan.hash);
});

test("an OOM kill and an unschedulable pod say so", () => {
  expect(outcomeOf(RUN, { job: job("Failed"), pod: pod({ reason: "OOMKilled" }), note: {} }).summary).toContain(
    "out of memory",
  );
  const conditions = [{ type: "PodScheduled", reason: "Unschedulable", message: "0/3 nodes" }];
  expect(startProblemOf({ metadata: {}, status: { conditions } })).toEqual({
    reason: "JobRejected",
    message: "The pod cannot be scheduled: 0/3 nodes",
    unschedulable: true,
  });
});

test.each([
  ["example.test:5000/m:v1", `example.test:5000/m@${DIGEST}`, DIGEST],
  ["alpine", `docker-pullable://docker.io/library/alpine@${DIGEST}`, DIGEST],
  [`example.test/m@${DIGEST}`, "", DIGEST],
  ["example.test/m:v1", DIGEST, undefined],
  ["example.test/m:v1", `docker.io/library/import-2030-01-01@${DIGEST}`, undefined],
])("the digest of %s from the imageID %s", (image, imageID, digest) => {
  expect(digestOf(image, imageID)).toBe(digest);
});

describe("the record", () => {
  const before = {
    ...settled().record,
    run: RUN,
    pending: { hash: "h2", baseHash: "h2", image: "i", blob: "b2", bytes: 1 },
  };
  const after = (outcome, record = before, run = RUN) =>
    recordAfterRun({ ...settled(), record }, run, { summary: "why", ...outcome });

  test.each([
    ["succeeded", true, "h2", true],
    ["failed", true, "h2", false],
    ["interrupted", true, "h2", false],
    ["failed", false, "h1", false],
    ["interrupted", false, "h1", true],
    ["blocked", false, "h1", true],
  ])("after an apply that %s (began: %p) holds the inputs %s", (ending, began, hash, ok) => {
    const record = after({ result: ending, began });
    expect([record.inputs.hash, record.verdicts.apply.ok, record.pending, record.run]).toEqual([
      hash,
      ok,
      undefined,
      undefined,
    ]);
    expect(decodeRecord(JSON.stringify(record))).toEqual(record);
  });

  test("keeps an unknown outcome across a restore", () => {
    const unknown = after({ result: "failed", began: true, report: {}, unrecorded: ["a"] });
    const restore = { ...RUN, op: "restore", backup: { serial: 1, lineage: "l" } };
    expect(after({ result: "succeeded" }, unknown, restore).outcomeUnknown).toEqual({
      job: RUN.job,
      unrecorded: ["a"],
    });
  });

  test("counts failures in a row per inputs, and in all since the last success", () => {
    const story = [
      ["failed", "a"],
      ["interrupted", "a"],
      ["deadline", "a"],
      ["blocked", "a"],
      ["failed", "b"],
      ["succeeded", "b"],
    ];
    let record = before;
    const counts = story.map(([ending, retryKey]) => {
      record = after({ result: ending, began: true }, record, { ...RUN, retryKey });
      return record.failures.apply && `${record.failures.apply.count}/${record.failures.apply.total}`;
    });
    expect(counts).toEqual(["1/1", "1/1", "2/2", "2/2", "1/3", undefined]);
  });

  test("that is damaged reads as none, and one of a later release is not touched", () => {
    for (const text of ["", "{", "null", '{"version":1}']) expect(decodeRecord(text)).toBeUndefined();
    expect(() => decodeRecord('{"version":2}')).toThrow("upgrade CAPTF");
  });
});

test("a result always fits a termination message and reads back", () => {
  const resources = fc.array(
    fc.string({ maxLength: 400, size: "max" }).map((name) => `é${name.trim()}`),
    { maxLength: 50, size: "max" },
  );
  const property = fc.property(resources, (listed) => {
    const plan = {
      hash: "0".repeat(64),
      add: 1,
      change: 2,
      destroy: 3,
      outputChanges: 0,
      resources: listed,
      truncated: false,
    };
    const text = encodeResult(result({ plan, error: { kind: "blocked", summary: '"'.repeat(512) } }));
    const read = decodeResult(text, RUN.job).plan;
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(4096);
    expect([read.destroy, read.truncated]).toEqual([3, read.resources.length < listed.length]);
  });
  fc.assert(property);
  fc.assert(fc.property(fc.oneof(fc.string(), fc.json()), (text) => decodeResult(text, RUN.job) === undefined));
});

test.each([
  ["SSSSFFFF", {}, "SSSFFF"],
  ["FFSS", { successfulJobsHistoryLimit: 0, failedJobsHistoryLimit: 0 }, "FS"],
  ["SFFS", { successfulJobsHistoryLimit: 0, failedJobsHistoryLimit: 0 }, "S"],
])("of the Jobs %s, newest first, under %j, there stay %s", (history, policy, kept) => {
  const jobs = ["apply", "destroy"].flatMap((op) =>
    [...history].map((letter, age) => ({
      ...job(letter === "S" ? "Complete" : "Failed"),
      metadata: {
        name: letter,
        annotations: { "captf.io/run-info": JSON.stringify({ ...RUN, op, startedAt: NOW - age }) },
      },
    })),
  );
  const pruned = jobsToPrune(jobs.toReversed(), policy);
  expect(
    jobs
      .filter((each) => !pruned.includes(each))
      .map(({ metadata }) => metadata.name)
      .join(""),
  ).toBe(kept + kept);
});

test("pruning spares the newest backup with resources and the last before the inputs changed", () => {
  const backups = [
    [0, "b"],
    [0, "b"],
    [0, "b"],
    [4, "b"],
    [4, "b"],
    [4, "a"],
    [4, "a"],
  ].map(([resources, baseHash], age) => ({ serial: 7 - age, resources, baseHash }));
  expect(backupsToPrune(backups, 2, "b").map(({ serial }) => serial)).toEqual([5, 3, 1]);
  expect(backupsToPrune(backups, 2, "b", [1]).map(({ serial }) => serial)).toEqual([5, 3]);
});

const emptied = { state: readState({ resources: 0 }) };

test.each([
  ["a sound state", [], false, true],
  ["an empty state", [emptied], false, true],
  ["a state that is still to be destroyed", [IS.deleting], false, true],
  ["a state that a deletion has emptied", [IS.deleting, emptied], false, false],
  ["an emptied state that a restore replaces", [IS.deleting, emptied], true, true],
  ["a state in doubt", [LOST.rolledBackToEmpty], false, false],
  ["a state in doubt that a restore replaces", [LOST.rolledBackToEmpty], true, true],
  ["a state of another lineage", [LOST.replacedByAFullOne], true, false],
  ["another's retained state", [IS.retained], false, false],
  ["a state with backups turned off", [{ settings: { stateBackups: 0 } }], true, false],
])("whether %s is backed up", (_, changes, restoring, wanted) => {
  const snapshot = merge(settled(), ...changes);
  expect(stateToBackUp(snapshot, restoring)).toBe(wanted ? snapshot.state : undefined);
});

// Trust policies name these accounts, so no release may change them.
test.each([
  ["TerraformCluster", "captf-runner-f66792f9106e7299-c"],
  ["TerraformMachine", "captf-runner-2086662b5077b531-m"],
  ["TerraformMachinePool", "captf-runner-2f26b4a1d52c4792-mp"],
])("the ServiceAccount of the %s team-a/prod is %s", (kind, name) =>
  expect(runnerRbac(refOf(kind, { namespace: "team-a", name: "prod" }), {}).account.metadata.name).toBe(name),
);
