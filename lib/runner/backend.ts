import type { StateFacts } from "../state/codec.ts";
import type { RunProgress } from "../workspace/run/result.ts";

/** A complete state file, and what has been parsed from it. */
export interface StateVersion extends StateFacts {
  raw: Buffer;
  inputsHash?: string;
}

/** Where a run's lock and state are: in the cluster for a Job, on disk for `ctl module test`. */
export interface StateBackend {
  lock(): Promise<void>;
  fetch(): Promise<StateVersion>;
  /** A `RunFailure` is final. After any other error the caller tries again. */
  save(version: Pick<StateVersion, "raw" | "inputsHash">): Promise<void>;
  /** Records the run's progress, in case it is killed. With `retry`, it tries until the lock timeout. */
  saveProgress(progress: RunProgress, retry: boolean): Promise<void>;
  /** Keeps the text of a plan that waits for approval. */
  savePlanText(hash: string, text: string): Promise<void>;
}
