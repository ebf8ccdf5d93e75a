import { VERSION } from "../api/version.ts";
import { backoff, sleep } from "../kube/backoff.ts";
import type { Secret } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import { type HeldLock, tryLock } from "../state/lock.ts";
import { type ReadableState, readState } from "../state/read.ts";
import { repairState } from "../state/write.ts";
import type { WorkspaceRef } from "../workspace/resources/names.ts";
import type { RunRequest } from "../workspace/run/request.ts";
import { RunFailure } from "./failure.ts";

/** What a Job needs to take its lock, and to work under it. */
export interface LockContext {
  kube: Kube;
  owner: WorkspaceRef;
  request: RunRequest;
  lock: HeldLock;
  pod: string;
  interrupt: AbortSignal;
  print(line: string): void;
}

/** Even with no lock timeout, the runner's new RoleBinding needs a moment to take effect. */
const MIN_RETRY_SECONDS = 10;

/** Tries until it works, the lock timeout is over, or the run is interrupted. A `RunFailure` is final. */
export async function retryUntilLockTimeout<T>(
  { request, interrupt, print }: LockContext,
  work: () => Promise<T>,
): Promise<T> {
  const until = Date.now() + Math.max(MIN_RETRY_SECONDS, request.lockTimeoutSeconds) * 1000;
  for (let failures = 1, lastMessage = ""; ; failures++) {
    try {
      return await work();
    } catch (error) {
      if (error instanceof RunFailure || Date.now() >= until) throw error;
      if (messageOf(error) !== lastMessage) print(`captf: retrying: ${messageOf(error)}`);
      lastMessage = messageOf(error);
      await sleep(backoff(failures, 100, 3000), interrupt);
      if (interrupt.aborted) throw new RunFailure("interrupted", `Interrupted while waiting: ${messageOf(error)}`);
    }
  }
}

export function takeLock(lockContext: LockContext): Promise<void> {
  const { kube, owner, request, lock, pod } = lockContext;
  const until = Date.now() + request.lockTimeoutSeconds * 1000;
  const info = {
    ID: lock.id,
    Operation: request.op,
    Info: `Job ${request.job}`,
    Who: `captf@${pod}`,
    Version: VERSION,
    Created: new Date().toISOString(),
    Path: "",
  };
  return retryUntilLockTimeout(lockContext, async () => {
    const holder = await tryLock(kube, owner, info, request.job);
    if (holder.id === lock.id) {
      lock.lease = holder.lease;
      return;
    }
    const message = `The state is locked by ${holder.who}.`;
    throw Date.now() >= until ? new RunFailure("step", message) : new Error(message);
  });
}

/** Reads the state, and fails unless it has the lineage that the manager expects. */
export function fetchState(lockContext: LockContext): Promise<{ content: ReadableState; parts: Secret[] }> {
  const { kube, owner, request } = lockContext;
  return retryUntilLockTimeout(lockContext, async () => {
    const found = await readState(kube, owner);
    const { content } = found;
    if (content.is !== "read")
      throw new RunFailure(
        "step",
        `The state ${content.is === "missing" ? "is gone" : content.why}, so nothing was run.`,
      );
    if (content.lineage !== request.lineage)
      throw new RunFailure("step", "The state's lineage is not the expected one, so nothing was run.");
    return { content, parts: await repairState(kube, owner, found) };
  });
}
