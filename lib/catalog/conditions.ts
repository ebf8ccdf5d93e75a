export type ConditionStatus = "True" | "False" | "Unknown";

interface ConditionEntry {
  about: string;
  /** The status that calls for attention, if any. */
  bad?: ConditionStatus;
  reasons: Record<string, ConditionStatus>;
}

const [T, F, U] = ["True", "False", "Unknown"] as const;

const WAITS = {
  WaitingForRunLease: U,
  WaitingForClusterOperation: U,
  WaitingForMachineOperations: U,
  WaitingForJobSlot: U,
  JobTerminating: U,
  StateNotStored: U,
} as const;

/** A reason fixes its condition's status, so the two cannot disagree. */
export const CONDITIONS = {
  Ready: {
    about: "The summary that Cluster API reads.",
    bad: F,
    reasons: {
      Ready: T,
      NotReady: F,
      ReadyUnknown: U,
      SecretFound: T,
      SecretNotFound: F,
      CredentialsIncomplete: F,
      PolicyValid: T,
      PolicyInvalid: F,
      RuleFailed: F,
      StoreUsable: T,
      StoreUnusable: F,
    },
  },
  DependenciesReady: {
    about: "The owner, the cluster, the bootstrap data and the variables are there.",
    bad: F,
    reasons: {
      DependenciesReady: T,
      WaitingForOwner: U,
      WaitingForClusterInfrastructure: U,
      WaitingForClusterExports: U,
      WaitingForControlPlane: U,
      WaitingForBootstrapData: U,
      OwnerNotFound: F,
      OwnerMismatch: F,
      ClusterNotTerraform: F,
      VariablesSourceNotFound: F,
      VariablesInvalid: F,
    },
  },
  IdentityAllowed: {
    about: "The identity exists and this namespace may use it.",
    bad: F,
    reasons: {
      IdentityAllowed: T,
      IdentityNotFound: F,
      NamespaceNotAllowed: F,
      SecretNotFound: F,
      CredentialsIncomplete: F,
      IdentityCheckFailed: U,
    },
  },
  CredentialsMirrored: {
    about: "The identity's Secret has a copy in this namespace.",
    bad: F,
    reasons: { Mirrored: T, MirrorFailed: F, MirrorPending: U },
  },
  RunnerRBACReady: {
    about: "Jobs have an account that can reach this object's state.",
    bad: F,
    reasons: { RBACReady: T, RBACFailed: F, ServiceAccountNotOptedIn: F, RBACPending: U },
  },
  ApplyJobSucceeded: {
    about: "How the last apply or destroy went, or why the next has not started.",
    bad: F,
    reasons: {
      ApplySucceeded: T,
      DestroySucceeded: T,
      ApplyFailed: F,
      ApplyOutcomeUnknown: F,
      DestroyFailed: F,
      DestructivePlanBlocked: F,
      IdentityNotAllowed: F,
      ImageInvalid: F,
      ImagePullFailed: F,
      InputsTooLarge: F,
      JobDeadlineExceeded: F,
      JobRejected: F,
      PolicyDenied: F,
      PolicyFailed: F,
      NoApplyYet: U,
      ApplyRunning: U,
      Held: U,
      Protected: U,
      PlanAwaitingApproval: U,
      PlanChanged: U,
      WaitingForChangeWindow: U,
      ...WAITS,
    },
  },
  DriftJobSucceeded: {
    about: "How the last drift check or refresh went.",
    bad: F,
    reasons: {
      DriftChecked: T,
      DriftJobFailed: F,
      DriftJobDeadlineExceeded: F,
      DriftNotChecked: U,
      DriftJobRunning: U,
      ...WAITS,
    },
  },
  RestoreJobSucceeded: {
    about: "How the last restore went.",
    bad: F,
    reasons: { StateRestored: T, RestoreFailed: F, RestoreBackupNotFound: F, ...WAITS },
  },
  StateReadable: {
    about: "The state is there, belongs to this object, and is not locked.",
    bad: F,
    reasons: {
      StateRead: T,
      StateNotFound: U,
      StateLost: F,
      StateCorrupt: F,
      StateInconsistent: F,
      StateEncrypted: F,
      StateLocked: F,
      RetainedStateFound: F,
    },
  },
  OutputsValid: {
    about: "The module's outputs meet the module contract.",
    bad: F,
    reasons: {
      OutputsValid: T,
      InstancesTruncated: T,
      ExportsTruncated: T,
      OutputsPending: U,
      OutputsMissing: F,
      OutputsInvalid: F,
      FailureDomainMismatch: F,
      ProviderIDChanged: F,
    },
  },
  OutputsWritten: {
    about: "The Secret of spec.writeOutputsToSecret has the chosen outputs.",
    bad: F,
    reasons: {
      OutputsWritten: T,
      WaitingForOutputs: U,
      OutputNotFound: F,
      OutputSecretConflict: F,
      OutputsTooLarge: F,
    },
  },
  InfrastructureHealthy: {
    about: "What the module's health output says.",
    bad: F,
    reasons: {
      Healthy: T,
      WaitingForProvisioning: U,
      HealthUnknown: U,
      ProviderIDMissing: U,
      Provisioning: F,
      InstancePending: F,
      InstanceUnhealthy: F,
      InstanceDegraded: F,
      InstanceStopped: F,
      InstanceTerminated: F,
    },
  },
  DriftDetected: {
    about: "The infrastructure differs from the module.",
    bad: T,
    reasons: { DriftReported: T, DriftPending: T, DriftRemediating: T, NoDrift: F, DriftNotChecked: U },
  },
  Paused: { about: "No Job will start.", reasons: { Paused: T, NotPaused: F } },
  Deleting: {
    about: "The object is being deleted; the message says what that waits for.",
    reasons: { Deleting: T, NotDeleting: F },
  },
  InputsApplied: {
    about: "The current inputs have been applied. For GitOps health checks.",
    reasons: { InputsApplied: T, ApplyPending: F },
  },
  Reconciling: {
    about: "A change is under way, and needs no person. For kstatus, which Flux uses.",
    reasons: { Progressing: T, Reconciled: F, NotProgressing: F },
  },
  Stalled: {
    about: "A change cannot go on until someone acts. For kstatus, which Flux uses.",
    reasons: { ApprovalNeeded: T, Suspended: T, Failing: T, NotStalled: F },
  },
  StateStoreReady: {
    about: "The TerraformStateStore holds nothing up. Only while there is one.",
    bad: F,
    reasons: {
      Owned: T,
      WaitingForStateStore: U,
      WaitingForHandover: U,
      Verifying: U,
      OwnedElsewhere: F,
      StoreAhead: F,
      CopyUnreadable: F,
      RetainedInStore: F,
      RecoveredStateDiffers: F,
    },
  },
  UpToDate: {
    about: "A TerraformStateStore gets each change within a minute, and no copy has failed.",
    bad: F,
    reasons: { UpToDate: T, Lagging: F },
  },
  SourcePinned: { about: "A pin fixes the image digest.", reasons: { HandPinned: T, Admitted: T, Floating: F } },
  DeletionBlocked: {
    about: "The deletion of a cluster or control plane waits for the cluster's other objects.",
    bad: T,
    reasons: { DependentsExist: T, NotBlocked: F },
  },
  EndpointAvailable: {
    about: "The cluster has a control plane endpoint.",
    reasons: { EndpointAvailable: T, WaitingForEndpoint: F, EndpointChanged: F },
  },
  KubeconfigAvailable: {
    about: "The control plane's kubeconfig is in its Secret, and has not expired.",
    bad: F,
    reasons: { KubeconfigAvailable: T, WaitingForKubeconfig: U, KubeconfigExpired: F, KubeconfigSecretConflict: F },
  },
  Available: {
    about: "The control plane has a kubeconfig, and is not unhealthy. Cluster API shows this as ControlPlaneAvailable.",
    reasons: { Available: T, NotAvailable: F },
  },
  MembersComplete: {
    about: "The pool has as many instances as its MachinePool asks for.",
    reasons: { MembersComplete: T, MembersMissing: F },
  },
  AutoscalingActive: {
    about: "The module, not the MachinePool, sets the pool's size.",
    reasons: { ReplicasManagedByModule: T, AutoscalingDisabled: F, AutoscalingAnnotationsInvalid: F },
  },
  CapacityResolved: {
    about: "A machine template's capacity was read from its image.",
    bad: F,
    reasons: { CapacityResolved: T, CapacityNotDeclared: T, CapacityLabelInvalid: F, ImageInspectFailed: F },
  },
} as const satisfies Record<string, ConditionEntry>;

export type ConditionType = keyof typeof CONDITIONS;
export type ReasonOf<C extends ConditionType> = keyof (typeof CONDITIONS)[C]["reasons"] & string;

/** A condition before it has a time and a generation. */
export interface Condition {
  type: ConditionType;
  status: ConditionStatus;
  reason: string;
  message: string;
}

export function newCondition<C extends ConditionType>(type: C, reason: ReasonOf<C>, message: string): Condition {
  const entry: ConditionEntry = CONDITIONS[type];
  return { type, status: entry.reasons[reason] ?? U, reason, message };
}

export function needsAttention({ type, status }: Pick<Condition, "type" | "status">): boolean {
  const entry: ConditionEntry | undefined = CONDITIONS[type];
  return entry?.bad === status;
}
