import type { Operation } from "../../api/contract.ts";
import { isCheck } from "../../api/contract.ts";
import { fingerprint } from "../../encoding/json.ts";
import { ownState } from "../decide/state.ts";
import { isPending, readOutputs } from "../outputs/read.ts";
import { unmarkedExports } from "../outputs/unmarked.ts";
import { describeObjections } from "../policy/verdicts.ts";
import type { RunOutcome } from "../run/outcome.ts";
import { MAX_MASKED_EXPORTS } from "../run/result.ts";
import type { Snapshot } from "../snapshot.ts";
import { type OperationResult, type Run, runCategory, type WorkspaceRecord } from "./format.ts";

const APPLY = { ok: "ApplySucceeded", failed: "ApplyFailed", deadline: "JobDeadlineExceeded", causes: true };
const CHECK = { ok: "DriftChecked", failed: "DriftJobFailed", deadline: "DriftJobDeadlineExceeded", causes: false };

/** The reasons of each operation's condition, and whether that has reasons for a pod that could not run. */
const REASONS: Record<Operation, typeof APPLY> = {
  apply: APPLY,
  plan: APPLY,
  destroy: { ...APPLY, ok: "DestroySucceeded", failed: "DestroyFailed" },
  refresh: CHECK,
  drift: CHECK,
  restore: { ok: "StateRestored", failed: "RestoreFailed", deadline: "RestoreFailed", causes: false },
};

const UNHEALTHY = ["InstanceUnhealthy", "InstanceDegraded", "InstanceStopped"];

export function countsAsFailure({ result }: RunOutcome): boolean {
  return result === "failed" || result === "deadline";
}

export function describeEnd({ job, op }: Run, outcome: RunOutcome): string {
  const { result, summary, report } = outcome;
  if (result === "succeeded") return `The ${op} Job ${job} succeeded.`;
  const step = report?.error?.step ? ` in the step ${report.error.step}` : "";
  return `The ${op} Job ${job} ${countsAsFailure(outcome) ? "failed" : "stopped"}${step}: ${summary}`;
}

/** A run that was stopped before it touched anything does not replace the last result. */
function operationResultOf(run: Run, outcome: RunOutcome): OperationResult | undefined {
  const reasons = REASONS[run.op];
  const { result, cause, began } = outcome;
  const message = describeEnd(run, outcome);
  if (result === "succeeded") return { ok: true, reason: reasons.ok, message };
  if (!countsAsFailure(outcome) && !(began && (run.op === "apply" || run.op === "destroy"))) return undefined;
  const reason = result === "deadline" ? reasons.deadline : (reasons.causes && cause) || reasons.failed;
  return { ok: false, reason, message, remediation: run.reason === "DriftRemediation" || undefined };
}

function plannedBy(run: Run, { result, report, digest }: RunOutcome, now: number): WorkspaceRecord["plan"] {
  return (
    report?.plan && {
      ...report.plan,
      inputsHash: run.baseHash ?? run.inputsHash,
      exactInputsHash: run.inputsHash,
      digest,
      job: run.job,
      createdAt: now,
      changed: result === "plan_changed",
      policyHash: run.policyHash,
      verdicts: report.verdicts,
    }
  );
}

/** The inputs of an apply become the recorded ones as soon as it may have changed something. */
function afterChanges(
  { object, record }: Snapshot,
  run: Run,
  { report, digest, unrecorded }: RunOutcome,
): Partial<WorkspaceRecord> {
  const { pending, samples } = record;
  // An object that was moved in mid-run, and so has no result, gets the hold annotation instead.
  const unknown = unrecorded && (report || run.uid === object.metadata.uid);
  return {
    unsaved: record.unsaved || (unrecorded && true),
    outcomeUnknown: unknown ? { job: run.job, unrecorded } : undefined,
    samples: samples && { ...samples, pending: 0 },
    ...(pending && {
      inputs: {
        ...pending,
        digest: digest ?? pending.digest,
        runtimeVersion: report?.runtimeVersion ?? pending.runtimeVersion,
      },
    }),
  };
}

/** A driven apply has not planned the other resources, so reported drift and a waiting plan remain. */
function afterDrivenApply(snapshot: Snapshot, run: Run, outcome: RunOutcome): Partial<WorkspaceRecord> {
  const { result, began, summary = "" } = outcome;
  const { refused = [], previous, inputs } = snapshot.record;
  if (result === "blocked") {
    const others = refused.filter(({ inputsHash }) => inputsHash !== run.inputsHash);
    const policyHash = describeObjections(outcome.report?.verdicts) ? run.policyHash : undefined;
    // A refusal that is dropped is tried again, so there is room for every step: two, or three under a policy.
    const kept = others.slice(run.policyHash || others.some((other) => other.policyHash) ? -2 : -1);
    return { refused: [...kept, { inputsHash: run.inputsHash, why: summary, policyHash }] };
  }
  if (result === "succeeded")
    return { ...afterChanges(snapshot, run, outcome), previous: undefined, refused: undefined };
  const from = previous ?? inputs;
  const driven = previous?.driven === "scaling" ? "scaling" : run.driven;
  return began ? { ...afterChanges(snapshot, run, outcome), previous: from && driven && { ...from, driven } } : {};
}

function afterApply(snapshot: Snapshot, run: Run, outcome: RunOutcome): Partial<WorkspaceRecord> {
  const { result, began } = outcome;
  if (result === "blocked" || result === "plan_changed") return { plan: plannedBy(run, outcome, snapshot.now) };
  const { drift } = snapshot.record;
  const failed = run.reason === "DriftRemediation" && countsAsFailure(outcome);
  const left = drift && {
    ...drift,
    failures: drift.failures + Number(failed),
    requested: failed ? undefined : drift.requested,
  };
  if (!began && result !== "succeeded") return { drift: left };
  // Whatever a failed apply left undone is a new plan.
  return {
    ...afterChanges(snapshot, run, outcome),
    drift: result === "succeeded" ? undefined : left,
    plan: undefined,
    previous: undefined,
  };
}

/** Each refresh or drift check that succeeds is one health sample. */
function sampled(snapshot: Snapshot, run: Run): WorkspaceRecord["samples"] {
  const outputs = readOutputs(snapshot);
  if (!outputs) return snapshot.record.samples;
  const { unhealthy = 0, vanished = 0, pending = 0 } = snapshot.record.samples ?? {};
  const health = outputs.health?.reason ?? "";
  return {
    unhealthy: health === "Healthy" ? 0 : unhealthy + Number(UNHEALTHY.includes(health)),
    vanished: outputs.vanished ? vanished + 1 : 0,
    pending: isPending(outputs) ? pending + Number(run.reason !== "AfterApply") : 0,
  };
}

export function driftFound({ report }: RunOutcome): NonNullable<WorkspaceRecord["last"]>["drift"] {
  const { add = 0, change = 0, destroy = 0, resources } = report?.plan ?? {};
  return add + change + destroy > 0 ? { add, change, destroy, resources } : undefined;
}

function afterDriftCheck(
  { verdicts, failures, drift, recovered }: WorkspaceRecord,
  outcome: RunOutcome,
): Partial<WorkspaceRecord> {
  const found = driftFound(outcome);
  const resolved = !found && verdicts.apply?.remediation;
  return {
    drift: found && { ...found, failures: 0, requested: drift?.requested },
    recovered: recovered && !found ? "checked" : recovered,
    // A drift check is a refresh too, and with no drift left a failed remediation no longer matters.
    verdicts: { ...verdicts, refresh: undefined, apply: resolved ? undefined : verdicts.apply },
    failures: { ...failures, refresh: undefined },
  };
}

function afterSuccess(
  snapshot: Snapshot,
  record: WorkspaceRecord,
  run: Run,
  outcome: RunOutcome,
): Partial<WorkspaceRecord> {
  const { verdicts, failures, succeededAt } = record;
  // A check that ran with new values of its Secrets has shown that those are the ones to keep.
  const checked = { unverified: outcome.report?.unverified, inputs: snapshot.record.pending ?? record.inputs };
  switch (runCategory(run)) {
    case "driven":
      return { verdicts: { ...verdicts, driven: undefined } };
    case "plan":
      return { plan: plannedBy(run, outcome, snapshot.now) };
    case "apply":
      // It has refreshed everything, and postpones the next check, so a failed one must not show until then.
      return {
        unverified: undefined,
        restored: undefined,
        fromGo: undefined,
        refused: undefined,
        verdicts: {
          ...verdicts,
          driven: undefined,
          refresh: undefined,
          drift: verdicts.drift?.ok ? verdicts.drift : undefined,
        },
        failures: { ...failures, driven: undefined, refresh: undefined, drift: undefined },
      };
    case "refresh":
      return { ...checked, samples: sampled(snapshot, run) };
    case "drift":
      return { ...checked, samples: sampled(snapshot, run), ...afterDriftCheck(record, outcome) };
    case "restore":
      // Nothing that was known about the old state holds for this one, except that it may lack what a killed apply made.
      return {
        lineage: run.backup?.lineage,
        unverified: true,
        restored: true,
        recovered: undefined,
        previous: undefined,
        plan: undefined,
        drift: undefined,
        samples: undefined,
        failures: {},
        verdicts: { ...verdicts, drift: undefined },
        succeededAt: { ...succeededAt, drift: undefined },
      };
    case "destroy":
      return {};
  }
}

/** A value stays masked after a rotation, when no runner knows the credential in it any more. */
function exportsCheckAfter(snapshot: Snapshot, { report }: RunOutcome): WorkspaceRecord["exportsCheck"] {
  const [state, found, before] = [ownState(snapshot), report?.exports, snapshot.record.exportsCheck];
  if (!found || found.serial !== state?.serial) return before;
  const current = unmarkedExports(state.outputs)
    .map(([, value]) => fingerprint(value))
    .filter((value, index) => found.masked.includes(index) || before?.masked.includes(value));
  const former = before?.masked.filter((value) => !current.includes(value)) ?? [];
  return { serial: found.serial, masked: [...new Set(current), ...former.slice(0, MAX_MASKED_EXPORTS)] };
}

/** The record after a run has ended. */
export function recordAfterRun(snapshot: Snapshot, run: Run, outcome: RunOutcome): WorkspaceRecord {
  const kind = runCategory(run);
  const { record, now } = snapshot;
  const { op, retryKey, backup } = run;
  const { result, summary, report } = outcome;
  const ok = result === "succeeded";
  const verdict = operationResultOf(run, outcome);
  const before = record.failures[kind];
  const failure = countsAsFailure(outcome)
    ? {
        count: (before?.retryKey === retryKey ? before.count : 0) + 1,
        total: (before?.total ?? 0) + 1,
        at: now,
        retryKey,
      }
    : before;
  const ended: WorkspaceRecord = {
    ...record,
    ...(op === "apply" && (run.driven ? afterDrivenApply : afterApply)(snapshot, run, outcome)),
    // It may have stored its refresh before it failed.
    ...(isCheck(op) && !ok && { unverified: true }),
    ...(backup && verdict && { restore: { serial: backup.serial, ok } }),
    run: undefined,
    pending: undefined,
    obstacle: undefined,
    healthMessage: report?.health ?? record.healthMessage,
    exportsCheck: exportsCheckAfter(snapshot, outcome),
    checkedOutputs: ok && isCheck(op) ? run.extraOutputs : undefined,
    last: {
      job: run.job,
      operation: op,
      steps: report?.steps,
      error:
        summary === undefined
          ? undefined
          : { kind: result === "interrupted" ? "interrupted" : undefined, ...report?.error, summary },
      drift: op === "drift" && ok ? (driftFound(outcome) ?? { add: 0, change: 0, destroy: 0 }) : undefined,
    },
    verdicts: { ...record.verdicts, ...(verdict && { [kind]: verdict }) },
    failures: { ...record.failures, [kind]: ok ? undefined : failure },
    succeededAt: { ...record.succeededAt, ...(ok && { [kind]: now }) },
  };
  return ok ? { ...ended, ...afterSuccess(snapshot, ended, run, outcome) } : ended;
}
