import fc from "fast-check";
import { finalizerOf } from "../../lib/api/keys.ts";
import { GROUP } from "../../lib/api/kinds.ts";
import { newCondition } from "../../lib/catalog/conditions.ts";
import { clusterAdapter } from "../../lib/kinds/cluster.ts";
import { ADAPTERS, refOf } from "../../lib/kinds/index.ts";
import { ownerFieldOf } from "../../lib/kinds/owners.ts";
import { resolveWorkspace } from "../../lib/kinds/resolve.ts";
import { DEFAULT_SETTINGS } from "../../lib/workspace/default-settings.ts";
import { EMPTY_RECORD } from "../../lib/workspace/record/format.ts";

export const NOW = Date.parse("2030-01-01T00:00:00Z");

const isPlain = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

function overlay(under, over) {
  if (!isPlain(under) || !isPlain(over) || "is" in over) return over;
  return {
    ...under,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, overlay(under[key], value)])),
  };
}

/** Lays changes over a snapshot, field by field. A tagged union, marked by `is`, is replaced whole. */
export const merge = (base, ...changes) => resolved(changes.reduce(overlay, base));

/** A test's snapshot keeps its `adapter` and `owners`, so that its workspace follows each change to those. */
function resolved(snapshot) {
  if (!snapshot?.adapter) return snapshot;
  const { adapter, object, owners, record, ref, effective } = snapshot;
  return { ...snapshot, ...resolveWorkspace(adapter, object, owners, record), ref, effective };
}

export const rendered = (hash, bytes = 100) => ({ hash, baseHash: hash, bytes, image: "example.test/m:v1", files: {} });
export const HEALTHY = { state: "running", healthy: true };
export const RUN = {
  job: "the-job",
  op: "apply",
  attempt: 1,
  startedAt: NOW - 1000,
  image: "example.test/m:v1",
  inputsHash: "h1",
  retryKey: "",
  basis: "",
  reason: "FirstApply",
  uid: "uid",
  deleting: false,
};

/** An object that has all it needs and has never been applied. */
export function fresh(adapter = clusterAdapter) {
  const object = {
    metadata: {
      namespace: "ns",
      name: "it",
      uid: "uid",
      generation: 1,
      ownerReferences: [{ apiVersion: "cluster.x-k8s.io/v1beta2", kind: adapter.owner.kind, name: "c", uid: "owner" }],
    },
    spec: { source: { image: "example.test/m:v1" } },
  };
  const owner = {
    metadata: { name: "c", uid: "owner" },
    spec: { [ownerFieldOf(adapter)]: { apiGroup: GROUP, kind: adapter.kind, name: "it" } },
  };
  return resolved({
    now: NOW,
    settings: { ...DEFAULT_SETTINGS, runnerImage: "runner" },
    adapter,
    ref: refOf(adapter.kind, object.metadata),
    object,
    owners: { clusterName: "c", cluster: owner, owner },
    effective: { identity: "id", jobs: {}, deletionPolicy: "Destroy" },
    access: {
      identity: newCondition("IdentityAllowed", "IdentityAllowed", ""),
      mirror: newCondition("CredentialsMirrored", "Mirrored", ""),
      rbac: newCondition("RunnerRBACReady", "RBACReady", ""),
    },
    record: EMPTY_RECORD,
    state: { is: "missing" },
    lock: { is: "free" },
    backups: [],
    desired: { rendered: rendered("h1") },
    gateClosed: false,
  });
}

export const readState = (changes = {}) => ({
  is: "read",
  lineage: "L",
  serial: 3,
  resources: 2,
  bytes: 100,
  inputsHash: "h1",
  outputs: { health: HEALTHY, provider_id: "x://1", provider_id_list: [] },
  ...changes,
});

/** An object whose first apply has succeeded. */
export function settled(adapter = clusterAdapter) {
  const inputs = {
    hash: "h1",
    baseHash: "h1",
    image: "example.test/m:v1",
    digest: `sha256:${"1".repeat(64)}`,
    blob: "b",
    bytes: 100,
  };
  const record = {
    lineage: "L",
    provisioned: true,
    inputs,
    verdicts: { apply: { ok: true, reason: "ApplySucceeded", message: "" } },
    succeededAt: { apply: NOW },
  };
  return merge(fresh(adapter), { record, state: readState() });
}

export const annotated = (annotations) => ({ object: { metadata: { annotations } } });

/** Things that can be true of an object, to be combined at will. */
export const IS = {
  external: annotated({ "cluster.x-k8s.io/managed-by": "" }),
  paused: { owners: { cluster: { spec: { paused: true } } } },
  moving: annotated({ "clusterctl.cluster.x-k8s.io/delete-for-move": "" }),
  held: annotated({ "captf.io/hold": "" }),
  deleting: { object: { metadata: { deletionTimestamp: "2030-01-01T00:00:00Z" } } },
  drained: {
    owners: {
      owner: {
        status: { conditions: [{ type: "Deleting", status: "True", reason: "WaitingForInfrastructureDeletion" }] },
      },
    },
  },
  retaining: { effective: { deletionPolicy: "Retain" } },
  retained: { retainedFrom: "another-uid" },
  adopting: {
    object: { metadata: { finalizers: [finalizerOf("TerraformCluster")] }, spec: { adoptRetainedState: true } },
  },
  edited: { desired: { rendered: rendered("h2") } },
  oversized: { desired: { rendered: rendered("h2", 1_000_001) } },
  waiting: {
    desired: { rendered: undefined, problem: newCondition("DependenciesReady", "WaitingForBootstrapData", "") },
  },
  failed: { record: { verdicts: { apply: { ok: false, reason: "ApplyFailed", message: "" } } } },
  blocked: {
    record: {
      plan: {
        hash: "plan",
        inputsHash: "h2",
        job: "j",
        createdAt: NOW,
        add: 1,
        change: 0,
        destroy: 1,
        outputChanges: 0,
        resources: ["a (replace)"],
        truncated: false,
      },
    },
  },
  unknown: { record: { outcomeUnknown: { job: "j", unrecorded: ["a (id=1)"] } } },
  restored: { record: { restored: true } },
  withoutInputs: { record: { inputs: undefined } },
  denied: { access: { identity: newCondition("IdentityAllowed", "NamespaceNotAllowed", "") } },
  locked: { lock: { is: "foreign", id: "1", who: "alice" } },
  staleLocked: { lock: { is: "stale", id: "1", who: "pod" } },
  gated: { gateClosed: true },
  needed: { owners: { dependents: 2 } },
  manual: { object: { spec: { applyPolicy: "Manual" } } },
  approved: annotated({ "captf.io/approve-plan": "plan", "captf.io/approve-destructive-plan": "plan" }),
  drifted: { record: { drift: { add: 1, change: 0, destroy: 0, resources: [], failures: 0 } } },
  remediating: { object: { spec: { drift: { action: "Remediate" } } } },
  overdue: { now: NOW + 86_400_000 },
  retrying: annotated({ "captf.io/run": "retry" }),
  askedToCheck: annotated({ "captf.io/run": "drift" }),
  restoring: {
    backups: [{ serial: 2, lineage: "L", takenAt: "2030-01-01T00:00:00Z", bytes: 1, resources: 2 }],
    ...annotated({ "captf.io/restore-state": "2" }),
  },
  running: { run: { is: "running", run: RUN } },
};

/** The ways in which a state that once existed can be unusable. */
export const LOST = {
  gone: { state: { is: "missing" } },
  replaced: { state: readState({ lineage: "other", resources: 0, inputsHash: undefined }) },
  replacedByAFullOne: { state: readState({ lineage: "other" }) },
  stripped: { state: readState({ inputsHash: undefined }) },
  rolledBackToEmpty: { state: readState({ inputsHash: undefined, resources: 0 }) },
  goneWithAllButTheBackups: {
    state: { is: "missing" },
    record: { lineage: undefined, provisioned: false },
    backups: [{ serial: 2 }],
  },
  corrupt: { state: { is: "corrupt", why: "" } },
  inconsistent: { state: { is: "inconsistent", why: "" } },
  encrypted: { state: { is: "encrypted", why: "" } },
  goneWithTheRecord: {
    state: { is: "missing" },
    record: { lineage: undefined, provisioned: false, inputs: undefined },
    ...annotated({ "captf.io/state-lineage": "L" }),
  },
  goneWithAllButTheStatus: {
    state: { is: "missing" },
    record: { lineage: undefined, provisioned: false },
    object: { status: { initialization: { provisioned: true } } },
  },
};

/** Any settled object, with any mix of things true of it. */
export const anySnapshot = fc
  .tuple(fc.constantFrom(...ADAPTERS), fc.uniqueArray(fc.constantFrom(...Object.keys(IS)), { maxLength: 7 }))
  .map(([adapter, names]) => merge(settled(adapter), ...names.map((name) => IS[name])));
