import type { ErrorKind } from "../api/contract.ts";

/** Ends a run, with a message that may be shown in the object's status. */
export class RunFailure extends Error {
  constructor(
    readonly kind: ErrorKind,
    summary: string,
    readonly exitCode = 1,
  ) {
    super(summary);
  }
}

export function interruption(exitCode?: number): RunFailure {
  return new RunFailure("interrupted", "The run was told to stop.", exitCode);
}
