import type { KindDefinition, TerraformObject } from "../api/kinds.ts";
import type { Secret } from "../kube/builtin.ts";
import type { KubeObject, Resource } from "../kube/resource.ts";
import type { AppliedRoot, ModuleInterface } from "../workspace/inputs/render.ts";
import type { WorkspaceRecord } from "../workspace/record/format.ts";
import type { WorkspaceRef } from "../workspace/resources/names.ts";
import type { OutputFacts, Snapshot } from "../workspace/snapshot.ts";
import type {
  DrivenInputs,
  DrivenStep,
  KindOutputs,
  KindStatus,
  OwnerPatch,
  ParsedOutputs,
  Workspace,
} from "../workspace/workspace.ts";
import type { Cluster, Member, OwnerResource } from "./capi.ts";
import type { Owners } from "./owners.ts";

/** What a cluster's outputs give to its machines and pools. */
export interface ClusterExports {
  exports: unknown;
  /** The keys of `exports` that hold nothing sensitive. */
  plainExports?: string[];
  failureDomains: string[];
}

/** What a machine or pool gets from its cluster and its bootstrap provider. */
export interface MemberSources extends ClusterExports {
  bootstrap?: { data: string; format: string };
  /** The version of Kubernetes to keep, while the control plane is not ready for the one that the owner asks for. */
  heldVersion?: string;
}

export interface InputSources {
  object: TerraformObject;
  cluster: Cluster;
  owner: Member;
  memory: WorkspaceRecord["memory"];
  member?: MemberSources;
}

/** How an adapter reads the namespace of its object. The object is reconciled again when what was read changes. */
export interface ObjectReader {
  get<T extends KubeObject>(resource: Resource<T>, name: string | undefined): Promise<T | undefined>;
  /** How many objects of the member kinds, other than the given one, have this cluster's label. */
  countMembers(cluster: string | undefined, except: string): Promise<number>;
  bootstrapSecret(name: string): Promise<Secret | undefined>;
  /** What the record of another workspace exports. */
  exported(ref: WorkspaceRef): Promise<unknown>;
}

/** All that differs between the kinds. Other code asks the adapter, and never switches on the kind. */
export interface KindAdapter
  extends KindDefinition,
    ModuleInterface,
    Pick<Workspace, "mutable" | "alwaysChecked" | "readyNeeds" | "volatileOutputs" | "exportedOutputs"> {
  owner: OwnerResource;
  /** The field in which the owner names the object, if that is not infrastructureRef. */
  ownerField?: "controlPlaneRef";
  /** The name of the Secret that its outputs are stored in, for an object of this cluster. */
  outputSecret?(cluster: string): string;
  /** Belongs to a cluster: it inherits the defaults, and gets the exports. */
  member: boolean;
  /** Takes `drift.action` from its cluster's defaults too. */
  inheritsDriftAction?: boolean;
  /** What the record must remember of a state whose applies it has not seen. The `values` that count most come first. */
  memoryOfApply?(
    object: TerraformObject,
    values: Record<string, unknown>[],
    outputs: Record<string, unknown>,
  ): WorkspaceRecord["memory"];
  /** The manager runs without this kind when its owner's CRD is missing. */
  optional?: boolean;
  /** The main.tf that `module init` writes. */
  starterModule: string;
  /** The values of the inputs, apart from those that every kind has. */
  inputValues(sources: InputSources): Record<string, unknown>;
  /** For a kind with inputs that are Cluster API's to change: the applies that bring those to their `current` values. */
  drivenSteps?(applied: AppliedRoot, current: Record<string, unknown>, unfinished?: DrivenStep["kind"]): DrivenInputs;
  parseOutputs(values: Record<string, unknown>, facts: OutputFacts, owners: Owners): KindOutputs;
  deletionWait(object: TerraformObject, owners: Owners): Workspace["deletionWait"];
  describe(snapshot: Snapshot, outputs: ParsedOutputs | undefined, owners: Owners): AdapterStatus;
}

export interface AdapterStatus extends Omit<KindStatus, "ownerPatch"> {
  /** Applied only while the owner is sound, and neither it nor the object is being deleted. */
  ownerChange?: OwnerChange;
}

export type OwnerChange = Pick<OwnerPatch, "annotations" | "spec" | "reports">;

export interface AdaptedObject {
  adapter: KindAdapter;
  object: TerraformObject;
}
