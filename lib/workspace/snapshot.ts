import type { Condition } from "../catalog/conditions.ts";
import type { ValueSchema } from "./inputs/schema.ts";
import type { Run, WorkspaceRecord } from "./record/format.ts";
import type { RunOutcome } from "./run/outcome.ts";
import type { RunPolicy } from "./run/request.ts";
import type { ManagerSettings } from "./settings.ts";
import type { ObservedStore } from "./store/verdict.ts";
import type { Workspace } from "./workspace.ts";

export interface StateSummary {
  lineage: string;
  serial: number;
  /** Instances of managed resources. */
  resources: number;
  outputs: Record<string, unknown>;
  bytes: number;
  /** Set once an apply has succeeded. */
  inputsHash?: string;
  /** Names the version of its Secret, if the summary may stand in for reading that again. */
  stamp?: string;
}

export interface UnreadableState {
  is: "corrupt" | "inconsistent" | "encrypted";
  why: string;
}

/** A state is left `unread` while a run may be writing it. */
export type ObservedState = { is: "unread" } | { is: "missing" } | UnreadableState | ({ is: "read" } & StateSummary);

export type ObservedLock =
  | { is: "free" }
  /** Held by one of the object's pods, which has or has not ended, or by someone else. */
  | { is: "stale" | "running" | "foreign"; id: string; who: string; since?: string };

export type ObservedRun = { run: Run } & (
  | /** Claimed, with no Job to be found yet. */ { is: "claimed" }
  | /** The module's container has not started. */ { is: "starting"; problem?: StartProblem; secretMissing: boolean }
  | { is: "running"; trouble?: RunProblem }
  | { is: "ended"; outcome: RunOutcome }
);

/** What is wrong with a run that has started and not ended. */
export interface RunProblem {
  reason: "JobTerminating" | "StateNotStored";
  message: string;
  /** When a terminating pod should be gone. */
  due?: number;
}

/** Why a pod cannot start. */
export interface StartProblem {
  reason: "ImagePullFailed" | "ImageInvalid" | "JobRejected";
  message: string;
  unschedulable?: boolean;
}

export interface Backup {
  serial: number;
  lineage: string;
  takenAt: string;
  checksum: string;
  bytes: number;
  resources: number;
  inputsHash?: string;
  baseHash?: string;
}

export interface StoredSecret {
  /** CAPTF made it for this object. */
  owned: boolean;
  keys: string[];
  checksum: string;
  resourceVersion?: string;
}

export interface Access {
  identity: Condition;
  mirror: Condition;
  rbac: Condition;
  /** A Secret in jobs.env that may not be used. */
  env?: Condition;
}

/** An image that has no schema of its variables, or that cannot be read, is `read` with none. */
export type ObservedSchema = { is: "reading" } | { is: "read"; schema?: ValueSchema; expires?: number };

/** Whether the change windows allow a change now. That holds `until` then, and changes then if it is `exact`. */
export type WindowState =
  | { is: "open"; until: number }
  | { is: "closed"; until: number; exact: boolean; why: string }
  | { is: "invalid"; why: string };

/** What the policies that cover a workspace ask of it. */
export interface ObservedPolicy {
  /** A fingerprint of those policies. */
  basis: string;
  /** Left out if they have no rule. */
  run?: RunPolicy;
  /** A fingerprint of `run`. */
  hash?: string;
  window?: WindowState;
}

/** Everything that one decision rests on: a workspace, and what was observed of it. */
export interface Snapshot extends Workspace {
  now: number;
  settings: ManagerSettings;
  access: Access;
  record: WorkspaceRecord;
  /** The UID of the object that retained the state, if one did. */
  retainedFrom?: string;
  state: ObservedState;
  lock: ObservedLock;
  backups: Backup[];
  /** What is stored under the names of `outputSecret` and `writeOutputsToSecret`. */
  storedSecrets?: Map<string, StoredSecret>;
  run?: ObservedRun;
  /** Observed only by the manager, and only for inputs that no run has tried. */
  variablesSchema?: ObservedSchema;
  policy?: ObservedPolicy;
  /** Left out if there is no TerraformStateStore. */
  store?: ObservedStore;
  /** Whether the other side of the workspace's gate is busy. */
  gateClosed: boolean;
}

/** The part of a snapshot that outputs are judged by. */
export type OutputFacts = Pick<
  Snapshot,
  "object" | "desired" | "parseOutputs" | "record" | "state" | "retainedFrom" | "backups"
>;
