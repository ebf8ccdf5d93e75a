import type { Wait } from "../decide/decision.ts";
import type { Run } from "../record/format.ts";
import type { StartProblem } from "../snapshot.ts";

const QUEUE_REASONS = [
  "WaitingForRunLease",
  "WaitingForClusterOperation",
  "WaitingForMachineOperations",
  "WaitingForJobSlot",
] as const;

/** The reason for a wait on other Jobs, which every Job's condition can have. */
export function queueReason(waiting: Wait | undefined): (typeof QUEUE_REASONS)[number] | undefined {
  return QUEUE_REASONS.find((reason) => reason === waiting?.reason);
}

export function startProblemMessage({ job }: Run, { message }: StartProblem): string {
  return `${message} (Job ${job}). Fix the cause, or edit the spec to replace the Job.`;
}
