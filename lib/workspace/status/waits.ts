import type { Wait } from "../decide/decision.ts";
import type { Run } from "../record/format.ts";
import type { Obstacle } from "../snapshot.ts";

const TURN_WAITS = [
  "WaitingForRunLease",
  "WaitingForClusterOperation",
  "WaitingForMachineOperations",
  "WaitingForJobSlot",
] as const;

/** The reason for a wait on other Jobs, which every Job's condition can have. */
export function turnWait(waiting: Wait | undefined): (typeof TURN_WAITS)[number] | undefined {
  return TURN_WAITS.find((reason) => reason === waiting?.reason);
}

export function obstacleMessage({ job }: Run, { message }: Obstacle): string {
  return `${message} (Job ${job}). Mend the cause, or edit the spec to replace the Job.`;
}
