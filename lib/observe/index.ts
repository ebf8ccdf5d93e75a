import { ANNOTATION, LABEL } from "../api/keys.ts";
import type { Workload } from "../api/kinds.ts";
import { forgetStored, type Manager, type Observer, type StateDigest } from "../controllers/manager.ts";
import type { Role } from "../kinds/adapter.ts";
import { type Family, hasAnnotation } from "../kinds/owners.ts";
import type { Lease, Meta } from "../kube/builtin.ts";
import { ApiError } from "../kube/errors.ts";
import { listBackups } from "../state/backup.ts";
import { judgeLock, readLock } from "../state/lock.ts";
import type { StoredRecord } from "../state/records.ts";
import { resolvePolicy } from "../workspace/inputs/effective-spec.ts";
import { BLANK_RECORD } from "../workspace/record/format.ts";
import { inheritedDefaults } from "../workspace/record/update.ts";
import { lockName, refOf, runLeaseName } from "../workspace/resources/names.ts";
import type { Snapshot } from "../workspace/snapshot.ts";
import { observeAccess } from "./access.ts";
import { cachesOf, closesGate, within } from "./caches.ts";
import { readLive, type View, viewOf } from "./context.ts";
import { observeDriven, observeRotated } from "./derived.ts";
import { countDependents, observeFamily } from "./family.ts";
import { observeDesired } from "./inputs.ts";
import { observeLease, observeRun } from "./run.ts";
import { observeRecord, observeState } from "./stored.ts";

/** A snapshot, and the versions of what it was made from, on which the writes that follow are conditional. */
export interface Observation<M extends Observer = Manager> {
  manager: M;
  snapshot: Snapshot;
  stored: StoredRecord;
  lease?: Lease;
  state: StateDigest;
  /** The object's Secrets, other than its state. */
  secrets: Meta[];
}

const UNREAD: StateDigest = { view: { is: "unread" }, parts: [], strays: [] };

/** The Lease of a member's cluster, unless that is externally managed: then nobody would release it. */
export function clusterLeaseName({ infraCluster }: Family): string | undefined {
  if (!infraCluster || hasAnnotation(infraCluster, ANNOTATION.managedBy)) return undefined;
  return runLeaseName(refOf("TerraformCluster", infraCluster.metadata));
}

function gateClosed({ manager: { caches }, read, role, ref: { namespace } }: View, family: Family): boolean {
  if (!role.member) return read.count(caches.runLeases, "gate", within(namespace, family.clusterName)) > 0;
  const name = clusterLeaseName(family);
  return name !== undefined && closesGate(read.get(caches.runLeases, { namespace, name }));
}

/** Gathers all that a decision needs. With `live`, the record, the state and the lock come from the API server. */
export async function observe<M extends Observer>(
  manager: M,
  role: Role,
  object: Workload,
  live = false,
): Promise<Observation<M>> {
  const { caches, settings } = manager;
  const view = viewOf(manager, role, object);
  const { ref: bare, key } = view;
  if (live) forgetStored(manager, key);

  const stored = await observeRecord(view, bare);
  // What another object retained says nothing about this one until it is adopted.
  const retainer = stored.metadata?.labels?.[LABEL.retainedFrom] ?? object.metadata.uid;
  const record = (retainer === object.metadata.uid ? stored.record : undefined) ?? BLANK_RECORD;
  const family = await observeFamily(view, record);
  const ref = { ...bare, cluster: family.clusterName };
  const lease = await observeLease(view, record);
  const run = await observeRun(view, record, lease);
  const idle = !run || run.is === "ended";
  const state = idle
    ? await observeState(view, ref, live ? undefined : record.summary, (run?.run ?? record.last)?.job)
    : UNREAD;
  const lock = live
    ? await readLock(manager.kube, bare)
    : caches.locks.get({ namespace: bare.namespace, name: lockName(bare) });

  const deleting = object.metadata.deletionTimestamp !== undefined;
  const unapplied = !deleting && !(state.view.is === "read" && state.view.inputsHash) && !record.provisioned;
  const needsInputs = role.mutable || (idle && (unapplied || !record.inputs));
  const mayLaunch =
    idle &&
    (needsInputs || deleting || record.verdicts.apply?.ok === false || hasAnnotation(object, ANNOTATION.restoreState));
  const secrets = [...caches.ownSecrets.by("key", key)].map(({ metadata }) => metadata);
  const retainers = [...secrets, ...state.parts].flatMap((meta) => meta.labels?.[LABEL.retainedFrom] || []);
  const desired = needsInputs ? await observeDesired(view, family, record) : undefined;
  const snapshot: Snapshot = {
    settings,
    role,
    object,
    ref,
    family,
    ...(await observeAccess(
      view,
      resolvePolicy(object.spec, inheritedDefaults({ family, record }), settings.jobDefaults),
    )),
    record,
    retainedFrom: retainers.find((uid) => uid !== object.metadata.uid) ?? retainers[0],
    state: state.view,
    lock: idle ? await judgeLock(manager.kube, bare, lock) : { is: "free" },
    backups: listBackups(bare, secrets),
    run,
    desired,
    driven: idle && !deleting ? await observeDriven(view, family, record, desired) : undefined,
    rotated: idle ? await observeRotated(view, record) : undefined,
    // Only an object that may start something listens, or every run of a cluster would wake all its machines.
    gateClosed: mayLaunch && gateClosed(view, family),
    dependents: countDependents(view, family),
    now: manager.now(),
  };
  return { manager, snapshot, stored, lease, state, secrets };
}

/** Whether the object has changed since it was observed. Fails with 404 if it is gone. */
export async function outdated({ manager, snapshot }: Observation, object = snapshot.object): Promise<boolean> {
  const { role, ref } = snapshot;
  const current = await readLive({ manager, ref }, cachesOf(manager.caches, role.kind).objects, ref.name);
  if (!current) throw new ApiError(404, "the object is gone", "keep its Secrets");
  return current.metadata.resourceVersion !== object.metadata.resourceVersion;
}
