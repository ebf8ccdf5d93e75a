import type { TerraformObject } from "../api/kinds.ts";
import type { Condition, ConditionType } from "../catalog/conditions.ts";
import type { DecisionReason } from "../catalog/decisions.ts";
import type { EventSpec } from "../catalog/events.ts";
import type { Sample } from "../catalog/metrics.ts";
import type { KubeObject, ObjectMeta, Resource } from "../kube/resource.ts";
import type { EffectiveSpec } from "./inputs/effective-spec.ts";
import type { RenderedInputs } from "./inputs/render.ts";
import type { WorkspaceRecord } from "./record/format.ts";
import type { Report } from "./report/report.ts";
import type { WorkspaceRef } from "./resources/names.ts";
import type { RunRequest } from "./run/request.ts";
import type { OutputFacts, Snapshot } from "./snapshot.ts";

/** What the engine needs to know of an object and its owners. A kind adapter makes one, so the engine knows no kind. */
export interface Workspace {
  ref: WorkspaceRef;
  /** The engine reads its metadata, its last status, and the part of its spec that all kinds have. */
  object: TerraformObject;
  /** Of its Cluster, if that exists. */
  clusterUid?: string;
  effective: EffectiveSpec;
  /** The labels that the object should have. */
  labels: Record<string, string>;
  /** What the record keeps of the owners, for when they are gone. */
  recordedOwners: WorkspaceRecord["family"];
  gate: Gate;

  /** New inputs are applied again. */
  mutable: boolean;
  /** Reported drift is undone without being asked. */
  remediatesDrift: boolean;
  /** The cap that its cluster sets on the Jobs of all its workspaces. */
  maxActiveJobs?: number;
  /** Drift checks cannot be turned off. */
  alwaysChecked?: boolean;
  /** An apply that leaves the health unknown is followed by a refresh at once. */
  refreshAfterApply?: boolean;
  /** The conditions beside health that Ready depends on once the object is provisioned. */
  readyNeeds?: ConditionType[];
  /** Outputs that every run changes, such as a token. A plan neither counts them nor binds its approval to them. */
  volatileOutputs?: string[];
  /** The outputs that `exported` is made from. */
  exportedOutputs?: string[];
  /** The name of the Secret that the outputs' `secret` is stored in. */
  outputSecret?: string;
  /** The outputs outside the contract that `writeOutputsToSecret` needs in the state. They are no part of the inputs. */
  extraOutputs?: string[];

  paused: boolean;
  ownerProblem?: Condition;
  /** Why one input keeps its last value, while the others are applied. */
  heldInput?: Condition;
  /** What must happen before the infrastructure may be destroyed. */
  deletionWait?: { reason: DecisionReason; message: string };
  /** The object whose annotation forbids a destroy, as kind/name. */
  protectedBy?: string;
  /** The owner whose annotation holds the first apply, as kind/name. */
  firstApplyHeldBy?: string;

  /** Left out where it cannot affect the decision, as for an immutable object that has been applied. */
  desired?: DesiredInputs;
  /** Set when the inputs that Cluster API drives may have changed, or the last apply of those has failed. */
  driven?: DrivenInputs;
  /** The recorded inputs with their Secrets' current values, if those differ and a run with the old ones has failed. */
  rotated?: RenderedInputs;

  /** Pure. Validates the module's outputs other than health, and says what follows from them. */
  parseOutputs(values: Record<string, unknown>, facts: OutputFacts): KindOutputs;
  /** Pure. What the kind adds to the status, the record and the schedule. */
  describe(snapshot: Snapshot, outputs?: ParsedOutputs): KindStatus;
}

/** Within one cluster, the applies and destroys of `shared` workspaces run together, and those of any other alone. */
export interface Gate {
  shared: boolean;
  /** For a shared workspace: the run Lease of the one that it must not run beside. */
  exclusiveLease?: string;
}

/** The current inputs with the names of the user's `variables`, or why there are none. `recheck` says that no watch will announce the change. */
export type DesiredInputs =
  { rendered: RenderedInputs; variables?: string[]; problem?: undefined } | (MissingInput & { rendered?: undefined });

export interface MissingInput {
  problem: Condition;
  recheck?: boolean;
}

/** The inputs that were last applied, with some of those that Cluster API drives brought up to date. */
export interface DrivenStep {
  kind: NonNullable<RunRequest["driven"]>;
  inputs: RenderedInputs;
  /** It has a new version or new node labels, which change windows hold. */
  rollout?: boolean;
}

export interface DrivenInputs {
  /** In the order in which they are to be tried. */
  steps: DrivenStep[];
  /** Set if the step is a rollout: those that go on without it, while a policy holds it. */
  meanwhile?: DrivenStep[];
  /** The hash that the inputs have once every step is applied. If the current ones differ, more has changed. */
  finalHash: string;
}

/** Only `validity` and `health` are set when the outputs are invalid. */
export interface KindOutputs {
  validity: Condition;
  /** Overrides the module's own health output. */
  health?: Condition;
  /** Fields of the kind's own status. */
  status?: Record<string, unknown>;
  /** Changes to the object that the outputs call for. */
  writeBack?: { spec: object; annotations?: Record<string, string>; event?: EventSpec };
  secret?: { type: string; data: Record<string, string>; expiresAt?: number };
  /** What the record keeps for other workspaces to read. */
  exported?: object;
  /** The instance's provider ID is gone from the outputs. */
  vanished?: boolean;
}

export interface ParsedOutputs extends KindOutputs {
  /** Whether the object counts as provisioned, now or from before. */
  provisioned: boolean;
}

export interface OwnerPatch {
  resource: Resource<KubeObject>;
  metadata: ObjectMeta;
  annotations?: Record<string, string | null>;
  spec?: object;
  reports: Report[];
}

export interface KindStatus {
  conditions?: Condition[];
  status?: Record<string, unknown>;
  /** When a condition will change with time alone. */
  changesAt?: number;
  /** Added to status.initialization once the object is provisioned. */
  initialization?: object;
  /** Emitted when the status is written. */
  events?: EventSpec[];
  gauges?: Sample[];
  /** What the record must keep, and the annotations that repeat it. */
  memory?: WorkspaceRecord["memory"];
  annotations?: Record<string, string>;
  /** A refresh that recurs, beside the drift checks. An `urgent` one goes before an apply, and runs while a deletion waits. */
  refresh?: { reason: DecisionReason; seconds: number; urgent?: boolean };
  ownerPatch?: OwnerPatch;
}
