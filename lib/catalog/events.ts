type EventType = "Normal" | "Warning";

interface EventEntry {
  /** "Either" leaves the type to the occasion. */
  type: EventType | "Either";
  on: readonly string[];
  about: string;
}

const CLUSTER = ["TerraformCluster"];
const MACHINE = ["TerraformMachine"];
const POOL = ["TerraformMachinePool"];
const CONTROL_PLANE = ["TerraformControlPlane"];
const MEMBERS = [...CONTROL_PLANE, ...MACHINE, ...POOL];
/** Every kind that runs a module, and the template kind of each. */
const [ALL, ALL_TEMPLATES] = [["*"], ["*Template"]];
const IDENTITY = ["TerraformClusterIdentity"];
const ADDON_SET = ["KubernetesApplySet"];
const TEMPLATE = ["TerraformMachineTemplate"];

const normal = (on: string[], about: string): EventEntry => ({ type: "Normal", on, about });
const warning = (on: string[], about: string): EventEntry => ({ type: "Warning", on, about });
const either = (on: string[], about: string): EventEntry => ({ type: "Either", on, about });

export const MANAGER_EVENTS = {
  ApplyOutcomeUnknown: warning(
    ALL,
    "An apply ended before its state was stored, so the next apply or destroy waits for a person.",
  ),
  CapacityResolved: normal(TEMPLATE, "The image's labels or spec.capacity gave a new capacity or node info."),
  ConditionChanged: either(
    ALL,
    "A condition with no event of its own has a new status or reason. Until the object is provisioned, it is sent only when a problem begins or ends, and for Ready becoming True.",
  ),
  ControlPlaneEndpointSet: normal([...CLUSTER, ...CONTROL_PLANE], "The module's endpoint went into the spec."),
  DeletionStarted: normal(ALL, "The manager noticed the deletion."),
  Destroyed: normal(ALL, "The infrastructure is destroyed and its state removed."),
  DestructivePlanApprovalConsumed: normal(ALL, "An approved destructive plan was applied, which used up the approval."),
  DestructivePlanBlocked: warning(
    ALL,
    "An apply stopped because its plan would delete, replace, forget or rebuild something.",
  ),
  DigestPinned: normal(ALL, "Later Jobs will run the digest that this apply ran."),
  DigestUnknown: warning(ALL, "No digest is known, so Jobs run the image reference."),
  DriftDetected: warning(ALL, "The infrastructure no longer matches the module."),
  DriftRemediationStarted: normal(ALL, "An apply was started to undo drift."),
  DriftResolved: normal(ALL, "The drift is gone."),
  FailureDomainsChanged: normal(CLUSTER, "The module reports other failure domains."),
  FinalizerRemoved: normal(ALL, "CAPTF has removed its finalizer."),
  ForceUnlocked: warning(ALL, "A Job removed the state lock of a runner that had died."),
  IdentityNotAllowed: warning(ALL, "This namespace may not use the identity."),
  IdentitySecretFound: normal(IDENTITY, "The identity's Secret exists."),
  IdentitySecretNotFound: warning(IDENTITY, "The identity's Secret does not exist, or lacks a required key."),
  ImageInspectFailed: warning(TEMPLATE, "The image's labels could not be fetched."),
  InputsChanged: normal(ALL, "An apply started because the inputs are new."),
  InstanceHealthy: normal(ALL, "The module reports good health."),
  InstanceUnhealthy: warning(ALL, "The module reports an unhealthy, degraded, stopped or terminated instance."),
  JobCreated: normal(ALL, "A Job was created; the note has its operation, attempt, image and cause."),
  JobDeadlineExceeded: warning(ALL, "A Job ran out of time."),
  JobFailed: warning(ALL, "A Job failed, or an apply or destroy cannot start."),
  JobInterrupted: warning(ALL, "Something else stopped a Job. It runs again at once."),
  JobSucceeded: normal(ALL, "A Job succeeded."),
  MirrorCreated: normal(ALL, "The identity's Secret was copied into the namespace."),
  MirrorRemoved: normal(ALL, "The namespace's copy of the identity's Secret was deleted."),
  OrphansPossible: warning(
    ALL,
    "A run was killed, or the object moved, before it could save, so the state may not list all that it made.",
  ),
  OutputsInvalid: warning(ALL, "An output does not meet the module contract."),
  Paused: normal(ALL, "The object was paused."),
  PlanApplied: normal(ALL, "An approved plan was applied, which used up the approval."),
  PlanApproved: normal(ALL, "An approved plan is being applied. It names the approver, if one is recorded."),
  PlanChanged: warning(ALL, "The plan was no longer the approved one, so nothing was applied."),
  PlanReady: normal(
    ALL,
    "A plan was made under applyPolicy Manual or after a restore, or a policy requires its approval.",
  ),
  PolicyDenied: warning(ALL, "A rule of a policy denied a plan, or could not be evaluated on it."),
  PolicyWarning: warning(ALL, "A rule of a policy warned of a plan."),
  ProviderIDSet: normal([...MACHINE, ...POOL], "The module's provider ID went into the spec."),
  Provisioned: normal(ALL, "The infrastructure is provisioned."),
  ReconcileFailed: warning(ALL, "The manager could not reconcile the object, and will try again."),
  RemediationRequested: warning(MACHINE, "Cluster API was asked to replace the Machine."),
  RemediationWithdrawn: normal(MACHINE, "The instance recovered, so that request was withdrawn."),
  ReplicasWrittenBack: normal(POOL, "The MachinePool's replicas now match what the module's autoscaler chose."),
  Resumed: normal(ALL, "The pause ended."),
  AdoptedFromGoProvider: normal(ALL, "The object's state, backups and inputs were taken over from the Go provider."),
  RetainedStateAdopted: normal(ALL, "The object took over the state that an earlier one retained."),
  RunRequestIgnored: warning(ALL, "The annotation captf.io/run had an unknown value, and was removed."),
  StateAdopted: normal(ALL, "The state now carries the hash of the inputs that were applied."),
  StateBackedUp: normal(ALL, "A backup of a new serial was taken."),
  StateLocked: warning(ALL, "Someone other than this object's Jobs holds the state lock."),
  StateLost: warning(ALL, "The state has vanished or been replaced."),
  StateRestoreFailed: warning(ALL, "A backup could not be restored."),
  StateRecovered: normal(ALL, "The object took its state from the TerraformStateStore."),
  StateStoreChanged: either(["TerraformStateStore"], "Ready or UpToDate has a new status."),
  StateRestored: normal(ALL, "A backup was restored."),
  StateRetained: normal(ALL, "The object was deleted, and its infrastructure, state and inputs were kept."),
  StateUnreadable: warning(ALL, "The state is corrupt, inconsistent or encrypted."),
  StuckJobDeleted: warning(ALL, "A Job whose pod had not started was deleted."),
  WaitingForClusterOperation: normal(MEMBERS, "An operation waits until the cluster's has ended."),
  WaitingForMachineOperations: normal(CLUSTER, "An operation waits until those of the cluster's machines have ended."),
  WaitingForRunLease: normal(ALL, "An operation waits until another run of the object has ended."),
} satisfies Record<string, EventEntry>;

/** Each Event is a write to etcd, so a run reports its steps only once one has taken this long. */
export const SLOW_STEP_SECONDS = 5;

export const RUNNER_EVENTS = {
  PlanSummary: normal(ALL, "How many resources a plan adds, changes, destroys and forgets."),
  ResourcesChanged: normal(ALL, "How many resources a step added, changed and destroyed."),
  RunFinished: either(ALL, "The runner is done; the note has the result and the time taken."),
  RunStarted: normal(ALL, "The runner has its image, lock and state."),
  StepFailed: warning(ALL, "A step failed; the note has the masked summary."),
  StepStarted: normal(ALL, `A step has run for ${SLOW_STEP_SECONDS} seconds, or began after one that did.`),
  StepSucceeded: normal(ALL, "A step that has a StepStarted Event succeeded."),
} satisfies Record<string, EventEntry>;

const ADDON = ["KubernetesApply"];

export const ADDON_EVENTS = {
  AddonApplied: normal(ADDON, "New inputs, a trigger or a retry were applied. A repair sends no Event."),
  AddonFailed: warning(ADDON, "An apply, a removal or a reconcile failed, and will be tried again."),
  AddonJobCreated: normal(ADDON, "A Job was created for applyCmd or deleteCmd."),
  AddonPruned: normal(ADDON, "Objects that are no longer in the YAML were deleted."),
  AddonReadyChanged: either(
    [...ADDON, ...ADDON_SET],
    "Ready has a new reason, other than that an apply or a removal failed.",
  ),
  AddonRemoved: normal(ADDON, "What it had applied was removed."),
  ImageResolveFailed: warning(["ImageMap"], "The registry did not return the digest of spec.image."),
  ImageResolved: normal(["ImageMap"], "The digest of spec.image is new, or known again."),
  RolloutBatchStarted: normal(ADDON_SET, "The next clusters were given the change."),
} satisfies Record<string, EventEntry>;

/** One for each write of `ctl`. It is a Warning when the write was partial. */
export const AUDIT_EVENTS = {
  Approved: either(ALL, "A plan was approved."),
  Cancelled: either(ALL, "The object was put on hold, and its Job was told to stop."),
  ForceAdmitted: either(
    ALL,
    "A digest was pinned temporarily, and one apply may skip its backoff and applyPolicy Manual.",
  ),
  HandPinned: either(ALL, "The object was pinned to a digest."),
  Imported: either(
    [
      ...ALL,
      ...ALL_TEMPLATES,
      ...IDENTITY,
      ...ADDON,
      ...ADDON_SET,
      "Cluster",
      "ImageMap",
      "TerraformPolicy",
      "Namespace",
      "ConfigMap",
      "Secret",
    ],
    "The object, or its state, came from an export.",
  ),
  ModeChanged: either([...CLUSTER, ...CONTROL_PLANE, ...POOL], "The apply policy was set."),
  PinReleased: either(ALL, "A pin was made temporary, or removed."),
  PinStripped: either(["Cluster", ...ALL], "The pins of a cluster were removed."),
  Recovered: either(["Cluster", ...ALL], "The object came from the state store, or the cluster was taken over."),
  RestoreRequested: either(ALL, "A restore was asked for."),
  Resumed: either(["Cluster", ...ALL], "A pause was lifted."),
  Retained: either(ALL, "The deletion policy was set to Retain."),
  RunRequested: either(ALL, "A drift check, a refresh or a retry was asked for."),
  StateEdited: either(ALL, "A resource was taken out of the state."),
  StatePushed: either(ALL, "A state file was put in place of the state."),
  Suspended: either(["Cluster", ...MEMBERS], "A pause was set."),
  Triggered: either(ADDON, "An add-on was asked to apply again."),
  Unlocked: either(ALL, "The state lock was removed."),
} satisfies Record<string, EventEntry>;

export type AuditReason = keyof typeof AUDIT_EVENTS;
export type EventReason = keyof typeof MANAGER_EVENTS | keyof typeof RUNNER_EVENTS | keyof typeof ADDON_EVENTS;

/** The `reportingController` of each source. */
export const REPORTERS = { manager: "captf.io/manager", runner: "captf.io/runner", ctl: "captf.io/ctl" } as const;

const EVENTS: Record<EventReason, EventEntry> = { ...MANAGER_EVENTS, ...RUNNER_EVENTS, ...ADDON_EVENTS };

/** The kinds that an Event can be on, given those that run a module. */
export function kindsOfEvent({ on }: Pick<EventEntry, "on">, kinds: string[]): string[] {
  return on.flatMap((pattern) => (pattern.startsWith("*") ? kinds.map((kind) => pattern.replace("*", kind)) : pattern));
}

export interface EventSpec {
  reason: EventReason;
  type: EventType;
  note: string;
}

/** `bad` matters only for the reasons that come in either type. */
export function newEvent(reason: EventReason, note: string, bad = false): EventSpec {
  const { type } = EVENTS[reason];
  if (type !== "Either") return { reason, type, note };
  return { reason, type: bad ? "Warning" : "Normal", note };
}
