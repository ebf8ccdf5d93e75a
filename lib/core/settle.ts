import type { Operation } from "../api/contract.ts";
import type { Outcome } from "./outcome.ts";
import type { InputsRecord, Run, Verdict } from "./record.ts";

const REASONS: Partial<Record<Operation, { ok: string; failed: string; deadline: string }>> = {
  apply: { ok: "ApplySucceeded", failed: "ApplyFailed", deadline: "JobDeadlineExceeded" },
  destroy: { ok: "DestroySucceeded", failed: "DestroyFailed", deadline: "JobDeadlineExceeded" },
};

export function countsAsFailure({ result }: Outcome): boolean {
  return result === "failed" || result === "deadline";
}

export function describeEnd({ job, op }: Run, { result, summary, report }: Outcome): string {
  if (result === "succeeded") return `The ${op} Job ${job} succeeded.`;
  const step = report?.error?.step ? ` in the step ${report.error.step}` : "";
  return `The ${op} Job ${job} ${result === "failed" || result === "deadline" ? "failed" : "stopped"}${step}: ${summary}`;
}

/** A run that was stopped before it touched anything leaves the last verdict standing. */
function verdictOf(run: Run, outcome: Outcome): Verdict | undefined {
  const reasons = REASONS[run.op];
  const { result, cause, began } = outcome;
  if (!reasons || (result !== "succeeded" && !countsAsFailure(outcome) && !began)) return undefined;
  const failed = result === "deadline" ? reasons.deadline : (cause ?? reasons.failed);
  return {
    ok: result === "succeeded",
    reason: result === "succeeded" ? reasons.ok : failed,
    message: describeEnd(run, outcome),
  };
}

function settleApply(record: InputsRecord, run: Run, outcome: Outcome, now: number): Partial<InputsRecord> {
  const { result, began, report, digest } = outcome;
  if (result === "blocked" && report?.plan) {
    return { plan: { ...report.plan, inputsHash: run.inputsHash, job: run.job, createdAt: now } };
  }
  if (!began && result !== "succeeded") return {};
  const { pending } = record;
  return {
    plan: undefined,
    unsaved: record.unsaved || (report ? report.unsaved : true),
    ...(pending && {
      inputs: {
        ...pending,
        digest: digest ?? pending.digest,
        runtimeVersion: report?.runtimeVersion ?? pending.runtimeVersion,
      },
    }),
  };
}

/** The record after a run has ended. */
export function settle(record: InputsRecord, run: Run, outcome: Outcome, now: number): InputsRecord {
  const { op, retryKey } = run;
  const { result, summary, report } = outcome;
  const verdict = verdictOf(run, outcome);
  const { [op]: before, ...failures } = record.failures;
  const after = countsAsFailure(outcome)
    ? {
        count: (before?.retryKey === retryKey ? before.count : 0) + 1,
        total: (before?.total ?? 0) + 1,
        at: now,
        retryKey,
      }
    : result !== "succeeded" && before;
  return {
    ...record,
    ...(op === "apply" && settleApply(record, run, outcome, now)),
    run: undefined,
    pending: undefined,
    last: {
      job: run.job,
      operation: op,
      steps: report?.steps,
      error:
        summary === undefined
          ? undefined
          : { kind: result === "interrupted" ? "interrupted" : undefined, ...report?.error, summary },
    },
    verdicts: { ...record.verdicts, ...(verdict && { [op]: verdict }) },
    failures: { ...failures, ...(after && { [op]: after }) },
    succeededAt: { ...record.succeededAt, ...(result === "succeeded" && { [op]: now }) },
  };
}
