import type { Resource } from "../../api/builtin.ts";
import type { Cluster, Member } from "../../api/capi.ts";
import type { Workload, WorkloadKind, WorkloadSpec, WorkloadStatus } from "../../api/kinds.ts";
import type { Finding } from "../../catalog/conditions.ts";
import type { DecisionReason } from "../../catalog/decisions.ts";
import type { Notice } from "../../catalog/events.ts";
import type { InputsRecord } from "../record.ts";
import type { Snapshot } from "../snapshot.ts";

/** What a machine or pool gets from its cluster and its bootstrap provider. */
export interface MemberSources {
  exports: unknown;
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
  /** What the cluster's machines and pools are to receive. */
  exports?: unknown;
}

/** All that differs between the kinds. Shared code asks the role, and never switches on the kind. */
export interface Role {
  kind: WorkloadKind;
  owner: Resource<Cluster & Member>;
  /** Belongs to a cluster: inherits its defaults, gets its exports, and has bootstrap data. */
  member: boolean;
  /** New inputs are applied again. */
  mutable: boolean;
  /** An apply plans first, and stops before it deletes anything. */
  guarded: boolean;
  outputs: string[];
  inputs(sources: InputSources): Record<string, unknown>;
  read(outputs: Record<string, unknown>, snapshot: Snapshot): RoleReading;
  /** What must happen before the object's infrastructure may go. */
  deletionWait(snapshot: Snapshot): { reason: DecisionReason; message: string } | undefined;
  /** What to keep in the record, and the annotations that mirror it. */
  remember?(snapshot: Snapshot): { memory: InputsRecord["memory"]; annotations: Record<string, string> };
  conditions?(snapshot: Snapshot): Finding[];
}
