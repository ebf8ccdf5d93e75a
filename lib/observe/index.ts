import type { Operation } from "../api/contract.ts";
import { ANNOTATION, LABEL } from "../api/keys.ts";
import type { AdaptedObject, KindAdapter, ObjectReader } from "../kinds/adapter.ts";
import { type Owners, readOwners } from "../kinds/owners.ts";
import { ownersForbid, resolveWorkspace } from "../kinds/resolve.ts";
import type { Lease } from "../kube/builtin.ts";
import { ApiError } from "../kube/errors.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import { hasAnnotation } from "../kube/resource.ts";
import { listBackups } from "../state/backup.ts";
import { classifyLock, readLock } from "../state/lock.ts";
import type { StoredRecord } from "../state/records.ts";
import { EMPTY_RECORD } from "../workspace/record/format.ts";
import { lockName } from "../workspace/resources/names.ts";
import type { Snapshot } from "../workspace/snapshot.ts";
import { conditionOf } from "../workspace/status/conditions.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { observeAccess } from "./access.ts";
import { closesGate, indexKey, informerOf } from "./caches.ts";
import { type ObserveContext, observeContext, readLive } from "./context.ts";
import { observeDesired, observeDriven, observeRotated } from "./inputs.ts";
import type { Observer, StateSecrets } from "./observer.ts";
import { invalidateStored } from "./observer.ts";
import { observeOutputSecrets } from "./output-secret.ts";
import { observePolicy } from "./policies.ts";
import { objectReader } from "./reader.ts";
import { observeLease, observeRun } from "./run.ts";
import { observeSchema } from "./schemas.ts";
import { observeRecord, observeState } from "./stored.ts";

/** A snapshot, and the versions of what it was made from, on which the writes that follow are conditional. */
export interface Observation<M extends Observer> {
  manager: M;
  adapter: KindAdapter;
  owners: Owners;
  snapshot: Snapshot;
  stored: StoredRecord;
  lease?: Lease;
  state: StateSecrets;
  /** The object's Secrets, other than its state. */
  secrets: ObjectMeta[];
  /** It rests on something whose changes no watch of this shard shows. */
  unwatched?: boolean;
}

const UNREAD: StateSecrets = { view: { is: "unread" }, parts: [], strays: [] };

function gateClosed({ manager: { caches }, read }: ObserveContext, { gate, ref }: Workspace): boolean {
  const { namespace, cluster } = ref;
  if (!gate.shared) return read.count(caches.runLeases, "gate", indexKey(namespace, cluster)) > 0;
  const name = gate.exclusiveLease;
  return name !== undefined && closesGate(read.get(caches.runLeases, { namespace, name }));
}

/** Gathers all that a decision needs. With `live`, the record, the state and the lock come from the API server. */
export async function observe<M extends Observer>(
  manager: M,
  { adapter, object }: AdaptedObject,
  live = false,
): Promise<Observation<M>> {
  const { kube, caches, settings } = manager;
  const context = observeContext(manager, adapter, object);
  const { key } = context;
  if (live) invalidateStored(manager, key);
  const stored = await observeRecord(context, context.ref);
  // What another object retained says nothing about this one until it is adopted.
  const retainer = stored.metadata?.labels?.[LABEL.retainedFrom] ?? object.metadata.uid;
  const record = (retainer === object.metadata.uid ? stored.record : undefined) ?? EMPTY_RECORD;
  const owners = await readOwners(objectReader(context), adapter, object, record);
  const workspace = resolveWorkspace(adapter, object, owners, record, settings.jobDefaults);
  const { ref } = workspace;
  if (caches.shard) ref.shard = caches.shard.name;
  const lease = await observeLease(context, record);
  const run = await observeRun(context, record, lease);
  const idle = !run || run.is === "ended";
  const state = idle
    ? await observeState(context, ref, live ? undefined : record.summary, (run?.run ?? record.last)?.job)
    : UNREAD;
  const lock = live ? await readLock(kube, ref) : caches.locks.get({ namespace: ref.namespace, name: lockName(ref) });
  const deleting = object.metadata.deletionTimestamp !== undefined;
  const unapplied = !deleting && !(state.view.is === "read" && state.view.inputsHash) && !record.provisioned;
  const needsInputs = workspace.mutable || (idle && (unapplied || !record.inputs));
  const mayStart =
    idle &&
    (needsInputs || deleting || record.verdicts.apply?.ok === false || hasAnnotation(object, ANNOTATION.restoreState));
  const secrets = [...caches.ownSecrets.by("key", key)].map(({ metadata }) => metadata);
  const retainers = [...secrets, ...state.parts].flatMap((meta) => meta.labels?.[LABEL.retainedFrom] || []);
  const desired = needsInputs ? await observeDesired(context, owners, record) : undefined;
  const reported = conditionOf(object.status, "StateStoreReady");
  const snapshot: Snapshot = {
    ...workspace,
    ...(await observeAccess(context, workspace.effective)),
    // After the access, which has read the namespace.
    policy: await observePolicy(manager, workspace),
    // Only the manager asks the store.
    store: reported && { condition: reported },
    settings,
    record,
    retainedFrom: retainers.find((uid) => uid !== object.metadata.uid) ?? retainers[0],
    state: state.view,
    lock: idle ? await classifyLock(kube, ref, lock) : { is: "free" },
    backups: listBackups(ref, secrets),
    storedSecrets: await observeOutputSecrets(context, workspace),
    run,
    desired,
    driven:
      idle && !deleting && !workspace.ownerProblem ? await observeDriven(context, owners, record, desired) : undefined,
    rotated: idle ? await observeRotated(context, record) : undefined,
    // Only an object that may start something reads the gate, or every run of a cluster would wake all its machines.
    gateClosed: mayStart && gateClosed(context, workspace),
    now: manager.now(),
  };
  snapshot.variablesSchema = observeSchema(context, snapshot);
  return { manager, adapter, owners, snapshot, stored, lease, state, secrets, unwatched: context.unwatched };
}

/** The workspace of an object that has no record yet, without a look at its Secrets. */
export async function observeUnrecorded(manager: Observer, { adapter, object }: AdaptedObject): Promise<Workspace> {
  const owners = await readOwners(
    objectReader(observeContext(manager, adapter, object)),
    adapter,
    object,
    EMPTY_RECORD,
  );
  return resolveWorkspace(adapter, object, owners, EMPTY_RECORD, manager.settings.jobDefaults);
}

/** Whether the object has changed since it was observed. Fails with 404 if it is gone. */
export async function isOutdated(
  { manager, adapter, snapshot }: Observation<Observer>,
  object = snapshot.object,
): Promise<boolean> {
  const { ref } = snapshot;
  const current = await readLive({ manager, ref }, informerOf(manager.caches, adapter.resource), ref.name);
  if (!current) throw new ApiError(404, "the object is gone", "keep its Secrets");
  return current.metadata.resourceVersion !== object.metadata.resourceVersion;
}

/** Whether the owners have changed, in a way that the caches do not show yet, so that the operation must not start. */
export function isForbiddenByOwners(
  { manager, owners, snapshot }: Observation<Observer>,
  op: Operation,
): Promise<boolean> {
  const get: ObjectReader["get"] = async (resource, name) =>
    name ? readLive({ manager, ref: snapshot.ref }, informerOf(manager.caches, resource), name) : undefined;
  return ownersForbid({ get }, snapshot, owners, op);
}
