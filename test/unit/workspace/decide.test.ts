import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { machineAdapter } from "../../../lib/kinds/machine.ts";
import { poolAdapter } from "../../../lib/kinds/pool.ts";
import { CLAIM_GRACE } from "../../../lib/workspace/decide/active-run.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { jobFingerprint, retryKey, specFingerprint } from "../../../lib/workspace/run/fingerprints.ts";
import { describeRun, requestFor } from "../../../lib/workspace/run/start.ts";
import {
  annotated,
  anySnapshot,
  fresh,
  IS,
  LOST,
  merge,
  NOW,
  RUN,
  readState,
  rendered,
  settled,
} from "../../support/snapshots.ts";

const cluster = (...changes) => merge(settled(), ...changes);
const machine = (...changes) => merge(settled(machineAdapter), ...changes);
const key = (hash) => retryKey(fresh(), hash);
const failures = (op, count, ago, hash = "h1") => ({
  record: { failures: { [op]: { count, total: count, at: NOW - ago, retryKey: key(hash) } } },
});
const starting = (view = {}, run = {}) => ({
  run: { is: "starting", secretMissing: false, run: { ...RUN, basis: jobFingerprint(settled()), ...run }, ...view },
});
const unpullable = { problem: { reason: "ImagePullFailed", message: "" } };
const ended = { run: { is: "ended", run: RUN, outcome: { result: "succeeded", began: true } } };

const pool = (...changes) => merge(settled(poolAdapter), ...changes);
const rotated = { driven: { steps: [{ kind: "bootstrap", inputs: rendered("h3") }], finalHash: "h3" } };
const protect = (where) => ({
  owners: {
    [where]: merge(annotated({ "captf.io/protect": "true" }), IS.deleting, {
      object: { metadata: { namespace: "ns", name: "c" }, spec: {} },
    }).object,
  },
});
const holdFirst = { settings: { holdFirstApply: true } };
const harmless = { record: { plan: { destroy: 0 } } };

function summary(snapshot) {
  const decision = decide(snapshot);
  return `${decision.op ?? decision.stored ?? decision.do} ${decision.reason}`;
}

test.each([
  ["a new cluster", fresh(), "apply FirstApply"],
  [
    "a new cluster with its empty state",
    merge(fresh(), { record: { lineage: "L" }, state: readState({ resources: 0, inputsHash: undefined }) }),
    "apply FirstApply",
  ],
  ["a new machine that lacks something", merge(fresh(machineAdapter), IS.waiting), "wait DependenciesNotReady"],
  ["a settled cluster", cluster(), "wait UpToDate"],
  ["an edited cluster", cluster(IS.edited), "apply InputsChanged"],
  ["a machine whose sources changed", machine(IS.edited), "wait UpToDate"],
  ["a machine whose sources are gone", machine(IS.waiting), "wait UpToDate"],
  ["a failed apply, with the inputs back", cluster(IS.failed), "apply LastApplyFailed"],
  ["an apply of unknown outcome", machine(IS.failed, IS.unknown), "wait ApplyOutcomeUnknown"],
  ["the same, restored to a state that is up to date", machine(IS.restored, IS.unknown), "wait ApplyOutcomeUnknown"],
  ["the same, with new inputs", cluster(IS.failed, IS.unknown, IS.edited), "wait ApplyOutcomeUnknown"],
  ["the same, told to go on", machine(IS.failed, IS.unknown, IS.retrying), "apply LastApplyFailed"],
  ["the same, deleted", cluster(IS.unknown, IS.deleting), "wait ApplyOutcomeUnknown"],
  [
    "the same, deleted with an empty state",
    merge(fresh(), IS.unknown, IS.deleting, { state: readState({ resources: 0, inputsHash: undefined }) }),
    "wait ApplyOutcomeUnknown",
  ],
  ["the same, retained", cluster(IS.unknown, IS.deleting, IS.retaining), "retain Retained"],
  ["an edit after a restore", cluster(IS.restored, IS.edited), "plan InputsChanged"],
  ["a machine's retry after a restore", machine(IS.restored, IS.failed), "plan LastApplyFailed"],
  ["a pool's blocked plan", pool(IS.edited, IS.blocked), "wait AwaitingApproval"],
  ["a new token beside that plan", pool(IS.edited, IS.blocked, IS.manual, rotated), "apply InputsChanged"],
  ["a new token after a restore", pool(IS.edited, IS.restored, rotated), "plan InputsChanged"],
  [
    "drift that is to be undone once",
    cluster(IS.drifted, annotated({ "captf.io/run": "remediate" })),
    "apply DriftRemediation",
  ],
  [
    "a machine of a protected Cluster that is going",
    machine(IS.deleting, IS.drained, protect("cluster")),
    "wait Protected",
  ],
  ["the same with the TerraformCluster", machine(IS.deleting, IS.drained, protect("infraCluster")), "wait Protected"],
  ["a blocked plan", cluster(IS.edited, IS.blocked), "wait AwaitingApproval"],
  ["a blocked plan of other inputs", cluster(IS.blocked), "wait UpToDate"],
  ["an externally managed object", cluster(IS.external, IS.edited, ended), "wait ExternallyManaged"],
  ["one that is deleted", cluster(IS.external, IS.deleting), "retain Retained"],
  ["one that is deleted during a pause", cluster(IS.external, IS.deleting, IS.paused), "wait ExternallyManaged"],
  ["a paused object with an ended Job", cluster(IS.paused, ended), "recordResult JobEnded"],
  ["a paused deletion", cluster(IS.paused, IS.deleting), "wait Paused"],
  ["a deletion for a move", cluster(IS.moving, IS.deleting), "wait Paused"],
  ["a deletion during a run", cluster(IS.deleting, IS.running), "wait JobActive"],
  ["a held apply", cluster(IS.edited, IS.held), "wait Held"],
  ["a denied identity", cluster(IS.edited, IS.denied), "wait AccessNotReady"],
  ["oversized inputs", cluster(IS.oversized), "wait InputsTooLarge"],
  ["a workstation's lock", cluster(IS.edited, IS.locked), "wait StateUnusable"],
  ["a stale lock", cluster(IS.edited, IS.staleLocked), "apply InputsChanged"],
  ["a cluster behind the gate", cluster(IS.edited, IS.gated), "wait WaitingForMachineOperations"],
  ["a machine behind the gate", merge(fresh(machineAdapter), IS.gated), "wait WaitingForClusterOperation"],
  [
    "a gate that is turned off",
    cluster(IS.edited, IS.gated, { settings: { clusterOperationGate: false } }),
    "apply InputsChanged",
  ],
  [
    "a cluster in backoff does not claim the gate",
    cluster(IS.failed, IS.gated, failures("apply", 1, 0)),
    "wait Backoff",
  ],
  ["new inputs after a failure", cluster(IS.failed, IS.edited, failures("apply", 9, 0)), "apply InputsChanged"],
  [
    "a new Job policy after a failure",
    cluster(IS.failed, failures("apply", 9, 0), { effective: { jobs: { activeDeadlineSeconds: 9 } } }),
    "apply LastApplyFailed",
  ],
  ["retained state", merge(fresh(), IS.retained), "wait StateUnusable"],
  ["retained state that is asked for", merge(fresh(), IS.retained, IS.adopting), "adopt AdoptingState"],
  [
    "retained state that is asked for, before the finalizer is on",
    merge(fresh(), IS.retained, { object: { spec: IS.adopting.object.spec } }),
    "wait StateUnusable",
  ],
  ["a Job that is starting", cluster(starting(unpullable)), "wait JobActive"],
  [
    "a Job that is stuck for long",
    cluster(starting(unpullable, { startedAt: NOW - 30_000 })),
    "cancelStuckJob JobStuck",
  ],
  ["a stuck Job and an edit", cluster(starting(unpullable), IS.edited), "cancelStuckJob JobStuck"],
  ["a starting Job and an edit", cluster(starting(), IS.edited), "wait JobActive"],
  [
    "a long-starting Job and an edit",
    cluster(starting({}, { startedAt: NOW - 30_000 }), IS.edited),
    "cancelStuckJob JobStuck",
  ],
  ["a Job without its Secret", cluster(starting({ secretMissing: true })), "cancelStuckJob JobStuck"],
  [
    "a Job without its Secret, in a pause",
    cluster(IS.paused, starting({ secretMissing: true })),
    "cancelStuckJob JobStuck",
  ],
  ["a Job that starts in a pause", cluster(IS.paused, IS.held, starting({})), "wait Paused"],
  ["a starting Job and a later deletion", cluster(starting(), IS.deleting), "cancelStuckJob JobStuck"],
  ["a stuck destroy", cluster(starting(unpullable, { op: "destroy", deleting: true }), IS.deleting), "wait JobActive"],
  ["a held first apply", merge(fresh(), holdFirst), "wait Held"],
  ["a held first apply that is asked for", merge(fresh(), holdFirst, IS.retrying), "apply FirstApply"],
  ["a later apply under --hold-first-apply", cluster(holdFirst, IS.edited), "apply InputsChanged"],
  ["a retry in backoff", cluster(IS.failed, failures("apply", 9, 0), IS.retrying), "apply LastApplyFailed"],
  ["a retry under a hold", cluster(IS.failed, IS.held, IS.retrying), "wait Held"],
  ["an approved plan", cluster(IS.edited, IS.blocked, IS.approved), "apply InputsChanged"],
  [
    "an approval of another plan",
    cluster(IS.edited, IS.blocked, annotated({ "captf.io/approve-destructive-plan": "other" })),
    "wait AwaitingApproval",
  ],
  ["a first apply under Manual", merge(fresh(), IS.manual), "apply FirstApply"],
  [
    "the rest of a failed first apply under Manual",
    merge(fresh(), IS.manual, { record: { lineage: "L" }, state: readState({ inputsHash: undefined }) }),
    "plan FirstApply",
  ],
  ["an edit under Manual", cluster(IS.manual, IS.edited), "plan InputsChanged"],
  ["a plan under Manual", cluster(IS.manual, IS.edited, IS.blocked, harmless), "wait AwaitingApproval"],
  [
    "the approval of another plan under Manual",
    cluster(IS.manual, IS.edited, IS.blocked, annotated({ "captf.io/approve-destructive-plan": "other" })),
    "wait AwaitingApproval",
  ],
  [
    "an empty plan under Manual",
    cluster(IS.manual, IS.edited, IS.blocked, harmless, { record: { plan: { resources: [] } } }),
    "apply InputsChanged",
  ],
  ["a harmless plan after leaving Manual", cluster(IS.edited, IS.blocked, harmless), "apply InputsChanged"],
  ["a retry of a waiting plan", cluster(IS.manual, IS.edited, IS.blocked, IS.retrying), "plan InputsChanged"],
  ["drift under Report", cluster(IS.drifted), "wait UpToDate"],
  ["drift under Remediate", cluster(IS.drifted, IS.remediating), "apply DriftRemediation"],
  ["drift under Remediate and Manual", cluster(IS.drifted, IS.remediating, IS.manual), "plan DriftRemediation"],
  ["a machine's drift", machine(IS.drifted, IS.remediating), "wait UpToDate"],
  [
    "a third failed remediation",
    cluster(IS.drifted, IS.remediating, IS.failed, {
      record: { drift: { failures: 3 }, verdicts: { apply: { remediation: true } } },
    }),
    "wait UpToDate",
  ],
  ["a check that is due", cluster(IS.overdue), "drift DriftCheckDue"],
  ["a check beside a waiting plan", cluster(IS.overdue, IS.edited, IS.blocked), "drift DriftCheckDue"],
  ["a check beside a missing dependency", cluster(IS.overdue, IS.waiting), "drift DriftCheckDue"],
  ["a check under a hold", cluster(IS.askedToCheck, IS.edited, IS.held), "drift Requested"],
  [
    "a check while the cluster is next at the gate",
    cluster(IS.overdue, IS.edited, IS.gated),
    "wait WaitingForMachineOperations",
  ],
  ["a machine's check during its cluster's apply", machine(IS.overdue, IS.gated), "drift DriftCheckDue"],
  ["a check before any apply", merge(fresh(), IS.waiting, IS.askedToCheck), "wait DependenciesNotReady"],
  ["a restore before an apply", cluster(IS.restoring, IS.edited), "restore RestoreRequested"],
  [
    "a restore of a lost state with no inputs",
    cluster(IS.restoring, LOST.gone, IS.withoutInputs),
    "restore RestoreRequested",
  ],
  [
    "a restore during a held deletion",
    cluster(IS.restoring, LOST.corrupt, IS.deleting, IS.held),
    "restore RestoreRequested",
  ],
  ["a restore under a workstation's lock", cluster(IS.restoring, IS.locked), "wait StateUnusable"],
  [
    "a restore that has failed",
    cluster(IS.restoring, LOST.gone, { record: { restore: { serial: 2, ok: false } } }),
    "wait StateUnusable",
  ],
  ["a restore of no backup", cluster(IS.restoring, { backups: [] }), "wait UpToDate"],
  [
    "an older state whose inputs the spec is back at",
    cluster({ record: { inputs: { hash: "h2" } } }),
    "apply InputsChanged",
  ],
  [
    "an emptied state whose restore has failed",
    cluster(IS.deleting, IS.restoring, {
      state: readState({ resources: 0 }),
      record: { restore: { serial: 2, ok: false } },
    }),
    "wait StateUnusable",
  ],
  [
    "a starting Job whose approval is gone",
    cluster(starting({}, { approval: "captf.io/approve-plan" })),
    "cancelStuckJob JobStuck",
  ],
  [
    "a starting Job whose approval stands",
    cluster(starting({}, { approval: "captf.io/approve-plan" }), IS.approved),
    "wait JobActive",
  ],
  ["a starting apply under a new hold", cluster(starting(), IS.held), "cancelStuckJob JobStuck"],
  [
    "a changed plan that lists nothing",
    cluster(IS.manual, IS.edited, IS.blocked, harmless, { record: { plan: { resources: [], changed: true } } }),
    "wait AwaitingApproval",
  ],
  [
    "a retry of a failed remediation under Report",
    cluster(IS.drifted, IS.failed, IS.retrying, { record: { verdicts: { apply: { remediation: true } } } }),
    "apply LastApplyFailed",
  ],
  ["an edited pool", merge(settled(poolAdapter), IS.edited), "apply InputsChanged"],
  ["a deleted pool whose MachinePool stays", merge(settled(poolAdapter), IS.deleting), "wait WaitingForOwnerDeletion"],
  [
    "a pool that goes with its MachinePool",
    merge(settled(poolAdapter), IS.deleting, { owners: { owner: IS.deleting.object } }),
    "destroy Deleting",
  ],
  ["a deleted cluster", cluster(IS.deleting), "destroy Deleting"],
  ["a deleted cluster with machines", cluster(IS.deleting, IS.needed, IS.retaining), "wait DependentsExist"],
  ["a deleted machine before its drain", machine(IS.deleting), "wait WaitingForDrain"],
  ["a drained machine", machine(IS.deleting, IS.drained), "destroy Deleting"],
  ["a machine whose Machine is gone", machine(IS.deleting, { owners: { owner: undefined } }), "destroy Deleting"],
  ["a held destroy", cluster(IS.deleting, IS.held), "wait Held"],
  ["a deletion under Retain, with the state lost", cluster(IS.deleting, IS.retaining, LOST.gone), "retain Retained"],
  ["a deletion beside another's retained state", merge(fresh(), IS.deleting, IS.retained), "leave Retained"],
  ["a deletion in the middle of an adoption", merge(fresh(), IS.deleting, IS.retained, IS.adopting), "retain Retained"],
  ["a deletion before any state", merge(fresh(), IS.deleting), "remove NothingToDestroy"],
  [
    "a deletion with an empty state",
    cluster(IS.deleting, { state: readState({ resources: 0 }) }),
    "remove NothingToDestroy",
  ],
  [
    "a deletion with an empty state that a workstation holds",
    cluster(IS.deleting, IS.locked, { state: readState({ resources: 0 }) }),
    "wait StateUnusable",
  ],
  [
    "a cleanup that was cut short",
    cluster(IS.deleting, LOST.gone, annotated({ "captf.io/released": "uid" })),
    "remove NothingToDestroy",
  ],
  [
    "Retain in the middle of a cleanup",
    cluster(IS.deleting, IS.retaining, LOST.gone, annotated({ "captf.io/released": "uid" })),
    "remove NothingToDestroy",
  ],
  [
    "Retain, and a forged mark of release",
    cluster(IS.deleting, IS.retaining, annotated({ "captf.io/released": "uid" })),
    "retain Retained",
  ],
  ["a forged mark of release", cluster(IS.deleting, annotated({ "captf.io/released": "uid" })), "destroy Deleting"],
  ["a deletion with no inputs", cluster(IS.deleting, IS.withoutInputs, IS.waiting), "wait InputsLost"],
  [
    "a deletion in the foreground",
    cluster(IS.deleting, { object: { metadata: { finalizers: ["foregroundDeletion"] } } }),
    "wait WaitingForCollection",
  ],
])("%s", (_name, snapshot, expected) => {
  expect(summary(snapshot)).toBe(expected);
});

test.each([
  [1, 30_000],
  [2, 60_000],
  [5, 480_000],
  [6, 600_000],
  [5000, 600_000],
])("after %d failures the wait is %d ms", (count, delay) => {
  expect(decide(cluster(IS.failed, failures("apply", count, 0))).until).toBe(NOW + delay);
  expect(summary(cluster(IS.failed, failures("apply", count, delay)))).toBe("apply LastApplyFailed");
});

describe("the code that runs", () => {
  const runOf = (snapshot) => describeRun(snapshot, decide(snapshot), "id");
  const pinned = `example.test/m@sha256:${"1".repeat(64)}`;

  test("is the tag only for new inputs", () => {
    expect(runOf(cluster(IS.edited)).image).toBe("example.test/m:v1");
    expect(runOf(cluster(IS.failed)).image).toBe(pinned);
    expect(runOf(cluster(IS.deleting, IS.edited))).toMatchObject({ image: pinned, inputsHash: "h1" });
    expect(runOf(machine(IS.failed, IS.edited))).toMatchObject({ image: pinned, inputsHash: "h1" });
  });

  test("destroys with edited inputs only when the edit came after a destroy was tried", () => {
    const tried = (destroySpec) => runOf(cluster(IS.deleting, IS.edited, { record: { destroySpec } }));
    expect(tried(specFingerprint(fresh().object)).inputsHash).toBe("h1");
    expect(tried("before the edit")).toMatchObject({ inputsHash: "h2", image: pinned });
  });
});

describe("whatever else is true", () => {
  const RUNS = { numRuns: 2000 };

  test("a lost or unreadable state starts no Job but a restore, and is let go only under Retain", () => {
    const property = fc.property(anySnapshot, fc.constantFrom(...Object.values(LOST)), (snapshot, loss) => {
      const decision = decide(merge(snapshot, loss));
      expect(decision.op).toBeOneOf([undefined, "restore"]);
      expect(decision.stored).not.toBe("remove");
    });
    fc.assert(property, RUNS);
  });

  test("a cluster's apply is guarded, and is told of no approval but that of the waiting plan", () => {
    const property = fc.property(
      anySnapshot,
      fc.subarray([IS.edited, IS.blocked, IS.approved, IS.manual]),
      (base, facts) => {
        const snapshot = merge(base, ...facts);
        const decision = decide(snapshot);
        if (decision.op !== "apply" || !snapshot.mutable || snapshot.record.restored) return;
        const { guard } = requestFor(snapshot, decision, describeRun(snapshot, decision, "id"), snapshot.record);
        const { annotations = {} } = snapshot.object.metadata;
        expect(guard.manual).toBe(snapshot.object.spec.applyPolicy === "Manual");
        if (!guard.manual && !guard.approved) return;
        expect(annotations["captf.io/approve-plan"]).toBe(guard.approved);
        expect(snapshot.record.plan).toMatchObject({ hash: guard.approved, inputsHash: decision.inputs.hash });
      },
    );
    fc.assert(property, RUNS);
  });

  test("a wait never asks to be looked at again in the past", () => {
    fc.assert(
      fc.property(anySnapshot, (snapshot) => !(decide(snapshot).until <= snapshot.now)),
      RUNS,
    );
  });

  test("a state with resources is never removed", () => {
    fc.assert(
      fc.property(anySnapshot, (snapshot) => decide(snapshot).stored !== "remove"),
      RUNS,
    );
  });

  test("nothing starts or ends beside a run, or during a pause", () => {
    const property = fc.property(
      anySnapshot,
      fc.constantFrom(IS.running, IS.paused, IS.moving),
      (snapshot, fact) => decide(merge(snapshot, fact)).do === "wait",
    );
    fc.assert(property, RUNS);
  });

  test("nothing runs for an object that is managed elsewhere, and its state is never removed", () => {
    const property = fc.property(anySnapshot, (snapshot) => {
      const decision = decide(merge(snapshot, IS.external));
      return decision.do === "wait" || ["retain", "leave"].includes(decision.stored);
    });
    fc.assert(property, RUNS);
  });

  test("after an unknown outcome nothing is applied, destroyed or let go until somebody says so", () => {
    const property = fc.property(anySnapshot, (snapshot) => {
      const { op, stored } = decide(merge(snapshot, IS.unknown, annotated({ "captf.io/run": undefined })));
      return op !== "apply" && op !== "destroy" && stored !== "remove";
    });
    fc.assert(property, RUNS);
  });

  test("a machine that has been applied never gets other inputs", () => {
    const property = fc.property(
      anySnapshot,
      (snapshot) => snapshot.adapter.mutable || decide(snapshot).inputs?.hash !== "h2",
    );
    fc.assert(property, RUNS);
  });
});

test("a paused object wakes when its claim runs out, since that blocks a move", () => {
  const claimed = cluster(IS.paused, { run: { is: "claimed", run: RUN } });
  expect(decide(claimed)).toMatchObject({ reason: "Paused", until: RUN.startedAt + CLAIM_GRACE });
});
