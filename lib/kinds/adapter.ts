import type { Workload, WorkloadKind, WorkloadSpec, WorkloadStatus } from "../api/kinds.ts";
import type { ConditionType, Finding } from "../catalog/conditions.ts";
import type { DecisionReason } from "../catalog/decisions.ts";
import type { Notice } from "../catalog/events.ts";
import type { Sample } from "../catalog/metrics.ts";
import type { Resource } from "../kube/builtin.ts";
import type { InputsRecord } from "../workspace/record/format.ts";
import type { Report } from "../workspace/report/report.ts";
import type { OutputFacts, Snapshot } from "../workspace/snapshot.ts";
import type { Cluster, Member } from "./capi.ts";

/** What a cluster's outputs give to its machines and pools. */
export interface Exported {
  exports: unknown;
  /** The keys of `exports` that hold nothing sensitive. */
  plainExports?: string[];
  failureDomains: string[];
}

/** What a machine or pool gets from its cluster and its bootstrap provider. */
export interface MemberSources extends Exported {
  bootstrap: { data: string; format: string };
}

export interface InputSources {
  object: Workload;
  cluster: Cluster;
  owner: Member;
  memory: InputsRecord["memory"];
  member?: MemberSources;
}

/** What a role makes of its outputs. Only `validity` and `health` are set when they are invalid. */
export interface RoleReading {
  validity: Finding;
  /** Overrides the module's own health output. */
  health?: Finding;
  status?: WorkloadStatus;
  /** Changes to the object that the outputs call for. */
  writeBack?: { spec: Partial<WorkloadSpec>; annotations?: Record<string, string>; notice?: Notice };
  exported?: Exported;
  /** The instance's provider ID is gone from the outputs. */
  vanished?: boolean;
}

export interface Reading extends RoleReading {
  /** Whether the object counts as provisioned, now or from before. */
  provisioned: boolean;
}

export interface OwnerPatch {
  annotations?: Record<string, string | null>;
  spec?: object;
  reports: Report[];
}

/** All that differs between the kinds. Shared code asks the role, and never switches on the kind. */
export interface Role {
  kind: WorkloadKind;
  owner: Resource<Cluster & Member>;
  /** Belongs to a cluster: inherits its defaults, gets its exports, and has bootstrap data. */
  member: boolean;
  /** New inputs are applied again. */
  mutable: boolean;
  /** Some inputs are Cluster API's to change, and those are applied with no approval. */
  driven?: boolean;
  /** The manager runs without this role when its owner's CRD is missing. */
  optional?: boolean;
  /** Drift checks cannot be turned off. */
  alwaysChecked?: boolean;
  /** The conditions beside health that Ready depends on once the object is provisioned. */
  readyNeeds?: ConditionType[];
  outputs: string[];
  inputs(sources: InputSources): Record<string, unknown>;
  /** Inputs whose change is no reason to apply. */
  unhashed?(inputs: Record<string, unknown>): string[];
  read(outputs: Record<string, unknown>, snapshot: OutputFacts): RoleReading;
  /** What must happen before the object's infrastructure may go. */
  deletionWait?(snapshot: Snapshot): { reason: DecisionReason; message: string } | undefined;
  /** What to keep in the record, and the annotations that mirror it. */
  remember?(
    snapshot: Snapshot,
    reading?: Reading,
  ): { memory: InputsRecord["memory"]; annotations?: Record<string, string> };
  conditions?(snapshot: Snapshot): Finding[];
  status?(snapshot: Snapshot, provisioned: boolean): WorkloadStatus;
  gauges?(snapshot: Snapshot): Sample[];
  /** A refresh that recurs, beside the drift checks. */
  refresh?(snapshot: Snapshot, reading?: Reading): { reason: DecisionReason; seconds: number } | undefined;
  /** The role's extra step: a change to its Machine or MachinePool. */
  ownerPatch?(snapshot: Snapshot, owner: Member, reading?: Reading): OwnerPatch | undefined;
}
