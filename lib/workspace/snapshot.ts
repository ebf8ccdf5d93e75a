import type { Workload } from "../api/kinds.ts";
import type { JobPolicy } from "../api/schemas/jobs.ts";
import type { Finding } from "../catalog/conditions.ts";
import type { Role } from "../kinds/adapter.ts";
import type { Family } from "../kinds/owners.ts";
import type { Driven } from "../kinds/pool-steps.ts";
import type { Policy } from "./inputs/effective-spec.ts";
import type { Rendered } from "./inputs/render.ts";
import type { InputsRecord, Run } from "./record/format.ts";
import type { Owner } from "./resources/names.ts";
import type { Outcome } from "./run/outcome.ts";

/** The manager's flags that decisions depend on. Times are milliseconds. */
export interface Settings {
  retryBaseDelay: number;
  driftInterval: number;
  holdFirstApply: boolean;
  /** A policy under all others. */
  jobDefaults?: JobPolicy;
  stateBackups: number;
  clusterOperationGate: boolean;
  runnerImage: string;
  runnerEvents: boolean;
}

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

export interface Unreadable {
  is: "corrupt" | "inconsistent" | "encrypted";
  why: string;
}

/** A state is left `unread` while a run may be writing it. */
export type StateView = { is: "unread" } | { is: "missing" } | Unreadable | ({ is: "read" } & StateSummary);

export type LockView =
  | { is: "free" }
  /** Held by one of the object's pods, which has or has not ended, or by someone else. */
  | { is: "stale" | "running" | "foreign"; id: string; who: string; since?: string };

export type RunView = { run: Run } & (
  | /** Claimed, with no Job to be found yet. */ { is: "claimed" }
  | /** The module's container has not started. */ { is: "starting"; problem?: Obstacle; secretMissing: boolean }
  | { is: "running"; trouble?: Trouble }
  | { is: "ended"; outcome: Outcome }
);

/** What is wrong with a run that has started and not ended. */
export interface Trouble {
  reason: "JobTerminating" | "StateNotStored";
  message: string;
  /** When a terminating pod should be gone. */
  due?: number;
}

/** Why a pod cannot start. */
export interface Obstacle {
  reason: "ImagePullFailed" | "ImageInvalid" | "JobRejected";
  message: string;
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

/** The current inputs, or why there are none. `recheck` says that no watch will announce the change. */
export type Desired =
  { rendered: Rendered; problem?: undefined } | { rendered?: undefined; problem: Finding; recheck?: boolean };

export interface Access {
  identity: Finding;
  mirror: Finding;
  rbac: Finding;
  /** A Secret in jobs.env that may not be used. */
  env?: Finding;
}

/** Everything that one decision rests on. */
export interface Snapshot {
  now: number;
  settings: Settings;
  role: Role;
  ref: Owner;
  object: Workload;
  family: Family;
  policy: Policy;
  access: Access;
  record: InputsRecord;
  /** The UID of the object that retained the state, if one did. */
  retainedFrom?: string;
  state: StateView;
  lock: LockView;
  backups: Backup[];
  run?: RunView;
  /** Left out where nothing could come of it, as for a machine that has been applied. */
  desired?: Desired;
  /** For a pool whose inputs have changed, or whose last driven apply failed. */
  driven?: Driven;
  /** The recorded inputs with their Secrets' current values, if those differ and a run with the old ones has failed. */
  rotated?: Rendered;
  /** Whether the other side of the cluster gate is busy: a cluster's members, or a member's cluster. */
  gateClosed: boolean;
  /** A cluster's machines and pools, counted only while it is being deleted. */
  dependents: number;
}

/** The part of a snapshot that outputs are judged by. */
export type OutputFacts = Pick<
  Snapshot,
  "role" | "object" | "family" | "record" | "state" | "retainedFrom" | "backups"
>;
