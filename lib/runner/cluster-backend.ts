import { sha256 } from "../encoding/json.ts";
import { packState } from "../state/codec.ts";
import { holderOf, readLock, writeProgress } from "../state/lock.ts";
import { storePlanText } from "../state/plan-text.ts";
import { readState, stateFileOf } from "../state/read.ts";
import { repairState, writeState } from "../state/write.ts";
import type { RunProgress } from "../workspace/run/result.ts";
import type { StateBackend, StateVersion } from "./backend.ts";
import { RunFailure } from "./failure.ts";
import { fetchState, type LockContext, retryUntilLockTimeout, takeLock } from "./locking.ts";

/** Keeps the lock in the object's Lease, and the state in its Secrets. */
export class ClusterBackend implements StateBackend {
  /** Checksums of the states that this run has read or tried to write. Any other was written by someone else. */
  private readonly ours = new Set<string>();

  constructor(private readonly lockContext: LockContext) {}

  lock(runtimeVersion: string): Promise<void> {
    return takeLock(this.lockContext, runtimeVersion);
  }

  async fetch(): Promise<StateVersion> {
    const state = await fetchState(this.lockContext);
    this.ours.add(state.checksum);
    return { ...state, raw: await stateFileOf(state) };
  }

  async save({ raw, inputsHash }: Pick<StateVersion, "raw" | "inputsHash">): Promise<void> {
    const { kube, owner, lockId } = this.lockContext;
    const [packed, found] = await Promise.all([packState(raw), readState(kube, owner)]);
    const { content } = found;
    // If the state was removed or damaged while this run holds the lock, the run's own state replaces it.
    const mine =
      content.is === "read" ? this.ours.has(content.checksum) : holderOf(await readLock(kube, owner))?.id === lockId;
    if (!mine)
      throw new RunFailure(
        "step",
        "Someone else wrote the state during this run, so the run's own state was not stored.",
      );
    const checksum = sha256(packed);
    this.ours.add(checksum);
    const alreadyStored = content.is === "read" && content.checksum === checksum && content.inputsHash === inputsHash;
    await (alreadyStored ? repairState(kube, owner, found) : writeState(kube, owner, found, { packed, inputsHash }));
  }

  saveProgress(progress: RunProgress, retry: boolean): Promise<void> {
    const { kube, owner, lockId } = this.lockContext;
    const write = (): Promise<void> => writeProgress(kube, owner, lockId, progress);
    return retry ? retryUntilLockTimeout(this.lockContext, write) : write();
  }

  savePlanText(hash: string, text: string): Promise<void> {
    const { kube, owner } = this.lockContext;
    return retryUntilLockTimeout(this.lockContext, () => storePlanText(kube, owner, hash, text));
  }
}
