import { z } from "zod";
import { parseOrUndefined } from "../encoding/json.ts";
import { type Lease, leases, pods } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import { isRunnerPodName, lockName, ownedMeta, type WorkspaceRef } from "../workspace/resources/names.ts";
import { podEnded, type RunEvidence } from "../workspace/run/outcome.ts";
import { decodeProgress, type RunProgress } from "../workspace/run/result.ts";
import type { ObservedLock } from "../workspace/snapshot.ts";
import { backendLabels } from "./parts.ts";

const LOCK_INFO = "app.terraform.io/lock-info";
const NOTE_JOB = "captf.io/last-job";
const NOTE_RESULT = "captf.io/last-result";
const NOTE_PROGRESS = "captf.io/progress";

/** Terraform's kubernetes backend's description of a lock. */
interface LockInfo {
  ID: string;
  Operation: string;
  Info: string;
  Who: string;
  Version: string;
  Created: string;
  Path: string;
}

interface LockHolder {
  id: string;
  who: string;
  since?: string;
}

const described = z.object({ Who: z.string().optional(), Created: z.string().optional() });

export function holderOf(lease: Lease | undefined): LockHolder | undefined {
  const id = lease?.spec?.holderIdentity;
  if (!id) return undefined;
  const info = described.safeParse(parseOrUndefined(lease.metadata.annotations?.[LOCK_INFO])).data;
  return { id, who: info?.Who || "an unnamed holder", since: info?.Created };
}

/** A runner names itself `captf@<pod>`, as the runtimes name themselves `user@host`. */
export function holderPod({ who }: LockHolder): string {
  return who.slice(who.lastIndexOf("@") + 1);
}

/** What the runner left on the Lease. Its pod may be garbage collected before the manager has seen the result. */
export function runnerNoteOf(lease: Lease | undefined): RunEvidence["note"] {
  const annotations = lease?.metadata.annotations;
  return {
    job: annotations?.[NOTE_JOB],
    result: annotations?.[NOTE_RESULT],
    progress: decodeProgress(annotations?.[NOTE_PROGRESS]),
  };
}

/** A lock's ID, and its Lease as last seen, which saves a read while it is current. */
export interface HeldLock {
  id: string;
  lease?: Lease;
}

/** Patches the Lease if it still has this lock. Conditional, so that a delayed write cannot overwrite a later one. */
async function patchHeld(
  kube: Kube,
  ref: WorkspaceRef,
  lock: HeldLock,
  annotations: object,
  spec?: object,
): Promise<boolean> {
  for (let lease = lock.lease ?? (await readLock(kube, ref)); lease && holderOf(lease)?.id === lock.id; ) {
    const patch = { metadata: { resourceVersion: lease.metadata.resourceVersion, annotations }, spec };
    lock.lease = await kube.patch(leases, lease.metadata, patch).catch(ignoring(404, 409));
    if (lock.lease) return true;
    lease = await readLock(kube, ref);
  }
  return false;
}

export async function writeProgress(
  kube: Kube,
  ref: WorkspaceRef,
  lock: HeldLock,
  progress: RunProgress,
): Promise<void> {
  if (!(await patchHeld(kube, ref, lock, { [NOTE_PROGRESS]: JSON.stringify(progress) })))
    throw new Error("the state lock is no longer this run's");
}

export function readLock(kube: Kube, ref: WorkspaceRef): Promise<Lease | undefined> {
  return kube.get(leases, { namespace: ref.namespace, name: lockName(ref) });
}

/** A lock is stale only when a live read shows that its holder, one of this object's pods, has ended or gone. */
export async function classifyLock(kube: Kube, ref: WorkspaceRef, lease: Lease | undefined): Promise<ObservedLock> {
  const holder = holderOf(lease);
  if (!holder) return { is: "free" };
  const name = holderPod(holder);
  if (!isRunnerPodName(ref, name)) return { is: "foreign", ...holder };
  const pod = await kube.get(pods, { namespace: ref.namespace, name });
  return { is: pod && !podEnded(pod) ? "running" : "stale", ...holder, who: name };
}

/** Takes the lock if it is free, and returns whoever holds it afterwards. */
export async function tryLock(
  kube: Kube,
  owner: WorkspaceRef,
  info: LockInfo,
  job: string,
): Promise<LockHolder & HeldLock> {
  const progress: RunProgress = { job, creating: false, unrecorded: [] };
  const annotations = { [LOCK_INFO]: JSON.stringify(info), [NOTE_JOB]: job, [NOTE_PROGRESS]: JSON.stringify(progress) };
  const metadata = ownedMeta(owner, lockName(owner), { labels: backendLabels(owner), annotations });
  const spec = { holderIdentity: info.ID };
  for (;;) {
    const lease = await readLock(kube, owner);
    const holder = holderOf(lease);
    if (holder) return { ...holder, lease };
    // Server-side apply cannot require a new Lease. Unforced and with its own field manager, it conflicts with another
    // holder.
    const taking = lease
      ? kube.patch(leases, metadata, {
          metadata: { ...metadata, resourceVersion: lease.metadata.resourceVersion },
          spec,
        })
      : kube.apply(leases, { metadata, spec }, { force: false, fieldManager: `captf-${info.ID}` });
    const written = await taking.catch(ignoring(404, 409));
    const taken = holderOf(written);
    if (taken) return { ...taken, lease: written };
  }
}

/** Removes exactly the lock with this ID, and tells whether it was still there. */
export function unlockState(
  kube: Kube,
  ref: WorkspaceRef,
  id: string,
  result?: string,
  lease?: Lease,
): Promise<boolean> {
  return patchHeld(kube, ref, { id, lease }, { [LOCK_INFO]: null, [NOTE_RESULT]: result }, { holderIdentity: null });
}
