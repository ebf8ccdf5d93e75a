/** Why a reconcile did what it did. */
export const DECISIONS = {
  ExternallyManaged: "Something else manages the object.",
  Paused: "The object or its Cluster is paused.",
  JobActive: "A Job is running.",
  JobEnded: "A Job has ended and its result is recorded.",
  JobStuck: "A Job that had not started is in the way.",
  DependentsExist: "The cluster still has machines or pools.",
  WaitingForDrain: "The Machine has not reached the deletion of its infrastructure.",
  WaitingForCollection: "Foreground deletion is still collecting, and would take a new Job with it.",
  Retained: "The deletion policy is Retain.",
  NothingToDestroy: "The state lists no resources.",
  Deleting: "The object is being deleted.",
  AdoptingState: "Retained state is taken over.",
  StateUnusable: "The state is lost, unreadable, locked or retained by another object.",
  InputsLost: "The recorded inputs are gone and cannot be rendered again.",
  DependenciesNotReady: "An owner, a variable source or the bootstrap data is missing.",
  AccessNotReady: "The identity or the ServiceAccount cannot be used.",
  InputsTooLarge: "The inputs are above the limit.",
  Held: "A hold stops applies and destroys.",
  AwaitingApproval: "A plan waits for approval.",
  Backoff: "The last attempt failed a short while ago.",
  WaitingForRunLease: "Another run of the object has not ended.",
  WaitingForClusterOperation: "The cluster's own operation goes first.",
  WaitingForMachineOperations: "Operations of the cluster's machines have not ended.",
  FirstApply: "No apply has succeeded yet.",
  InputsChanged: "The inputs differ from those last applied.",
  LastApplyFailed: "The last apply did not finish.",
  UpToDate: "Nothing is due.",
} as const;

export type DecisionReason = keyof typeof DECISIONS;

export const DECISION_REASONS = Object.keys(DECISIONS) as DecisionReason[];
