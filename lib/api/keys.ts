export const LABEL = {
  managed: "captf.io/managed",
  suffix: "captf.io/suffix",
  identity: "captf.io/identity",
  variables: "captf.io/variables",
  runner: "captf.io/runner",
  /** On what is made for an object: the --watch-filter of the manager that caches it. */
  shard: "captf.io/shard",
  /** On a Lease that stands for a tombstone which the state store has yet to get. */
  tombstone: "captf.io/tombstone",
  managerInfo: "captf.io/manager-card",
  retainedFrom: "captf.io/retained-from-uid",
  ownerKind: "captf.infrastructure.cluster.x-k8s.io/owner-kind",
  ownerName: "captf.infrastructure.cluster.x-k8s.io/owner-name",
  op: "captf.infrastructure.cluster.x-k8s.io/op",
  attempt: "captf.infrastructure.cluster.x-k8s.io/attempt",
  clusterName: "cluster.x-k8s.io/cluster-name",
  controlPlane: "cluster.x-k8s.io/control-plane",
  topologyOwned: "topology.cluster.x-k8s.io/owned",
  watchFilter: "cluster.x-k8s.io/watch-filter",
  move: "clusterctl.cluster.x-k8s.io/move",
  jobName: "batch.kubernetes.io/job-name",
} as const;

export const ANNOTATION = {
  approvePlan: "captf.io/approve-plan",
  approveDestructivePlan: "captf.io/approve-destructive-plan",
  /** Who gave the approval. An admission policy lets users write only their own name. */
  approvedBy: "captf.io/approved-by",
  /** Approves the plan of a preview, for when the object has that plan. */
  approvePreview: "captf.io/approve-preview",
  /** On what is made for a preview: its name. */
  preview: "captf.io/preview",
  pinnedDigest: "captf.io/pinned-digest",
  admittedFor: "captf.io/admitted-for",
  admittedAt: "captf.io/admitted-at",
  displacedDigest: "captf.io/displaced-digest",
  forceAdmit: "captf.io/force-admit",
  restoreState: "captf.io/restore-state",
  run: "captf.io/run",
  remediationRequested: "captf.io/remediation-requested",
  hold: "captf.io/hold",
  /** On a Cluster: its objects that have no state yet start no apply. */
  holdFirstApply: "captf.io/hold-first-apply",
  /** The UID of the Cluster under which the state store last let the object run. */
  storeOwner: "captf.io/store-owner",
  protect: "captf.io/protect",
  inUse: "captf.io/in-use",
  lineage: "captf.io/state-lineage",
  endpointSource: "captf.io/endpoint-source",
  inputsHash: "captf.io/inputs-hash",
  /** The owner's whole name, which the label of that name cannot always hold. */
  ownerName: "captf.io/owner-name",
  /** On the Secret of `writeOutputsToSecret`: its own name. */
  outputsSecret: "captf.io/outputs-secret",
  runInfo: "captf.io/run-info",
  /** Holds the object's UID once there is nothing left to destroy, so that a cleanup cut short is not a lost state. */
  released: "captf.io/released",
  /** On a record or backup that no second write has confirmed: the UID of the object that it was created for. */
  createdFor: "captf.io/created-for",
  /** On an object that an import has not finished with. It tells whether the pause is that of the import. */
  importing: "captf.io/importing",
  /** Only in an export or a copy: the object was being deleted. */
  deleting: "captf.io/deleting",
  /** On a record: when the export that it came from was taken. */
  imported: "captf.io/imported",
  /** kubectl keeps a copy of the whole object here, which for a Secret includes its data. */
  lastApplied: "kubectl.kubernetes.io/last-applied-configuration",
  managedBy: "cluster.x-k8s.io/managed-by",
  paused: "cluster.x-k8s.io/paused",
  clonedFrom: "cluster.x-k8s.io/cloned-from-name",
  remediateMachine: "cluster.x-k8s.io/remediate-machine",
  skipRemediation: "cluster.x-k8s.io/skip-remediation",
  deleteMachine: "cluster.x-k8s.io/delete-machine",
  replicasManagedBy: "cluster.x-k8s.io/replicas-managed-by",
  autoscalerMin: "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size",
  autoscalerMax: "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size",
  topologyDryRun: "topology.cluster.x-k8s.io/dry-run",
  blockMove: "clusterctl.cluster.x-k8s.io/block-move",
  deleteForMove: "clusterctl.cluster.x-k8s.io/delete-for-move",
} as const;

/** Each approves the plan whose hash it holds. */
export const APPROVALS = [ANNOTATION.approvePlan, ANNOTATION.approveDestructivePlan, ANNOTATION.approvePreview];

/** The value of `skip-remediation` that `ctl recover` sets, and that the manager removes once the machine's state is checked. */
export const UNTIL_RECOVERED = "captf-recover";

export const STATE_PROTECTION = "captf.io/state-protection";
export const FIELD_MANAGER = "captf-manager";
export const CTL_FIELD_MANAGER = "captf-ctl";

export function finalizerOf(kind: string): string {
  return `${kind.toLowerCase()}.infrastructure.cluster.x-k8s.io`;
}

/** The leader Lease of the Go provider, which serves the same kinds. */
export const GO_LEADER_LEASE = "controller-leader-election-captf";

export const POD_NAME_ENV = "CAPTF_POD_NAME";

export const MANAGER_ACCOUNT = { namespace: "captf-system", name: "captf-manager" } as const;
export const MANAGER_CONTAINER = "manager";
