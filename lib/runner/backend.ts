import type { RunProgress } from "../workspace/run/result.ts";

/** A complete state file. */
export interface StateVersion {
  raw: Buffer;
  resources: number;
  inputsHash?: string;
}

export type FetchedState = StateVersion & { lineage: string };

/** Where a run's lock and state are: in the cluster for a Job, on disk for `ctl module test`. */
export interface StateBackend {
  lock(runtimeVersion: string): Promise<void>;
  fetch(): Promise<FetchedState>;
  /** A `Stop` is final. After any other error the caller tries again. */
  save(version: StateVersion): Promise<void>;
  /** Keeps what the run has got to, for after its death. With `insist`, it tries for as long as it would for the lock. */
  saveProgress(progress: RunProgress, insist: boolean): Promise<void>;
  /** Keeps the text of a plan that waits for approval. */
  savePlanText(hash: string, text: string): Promise<void>;
}
