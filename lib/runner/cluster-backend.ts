import { sha256 } from "../encoding/json.ts";
import type { Secret } from "../kube/builtin.ts";
import { packState } from "../state/codec.ts";
import { holderOf, readLock, writeProgress } from "../state/lock.ts";
import { storePlanText } from "../state/plan-text.ts";
import { readState, stateFileOf } from "../state/read.ts";
import { type NewState, repairState, replaceSmallState, writeState } from "../state/write.ts";
import type { RunProgress } from "../workspace/run/result.ts";
import type { StateBackend, StateVersion } from "./backend.ts";
import { RunFailure } from "./failure.ts";
import { fetchState, type LockContext, retryUntilLockTimeout, takeLock } from "./locking.ts";

/** Keeps the lock in the object's Lease, and the state in its Secrets. */
export class ClusterBackend implements StateBackend {
  /** Checksums of the states that this run has read or tried to write. Any other was written by someone else. */
  private readonly ours = new Set<string>();
  /** The state's Secrets, as this run last read or wrote them. */
  private parts: Secret[] = [];

  constructor(private readonly lockContext: LockContext) {}

  lock(): Promise<void> {
    return takeLock(this.lockContext);
  }

  async fetch(): Promise<StateVersion> {
    const { content, parts } = await fetchState(this.lockContext);
    this.ours.add(content.checksum);
    this.parts = parts;
    return { ...content, raw: await stateFileOf(content) };
  }

  async save({ raw, inputsHash }: Pick<StateVersion, "raw" | "inputsHash">): Promise<void> {
    const { kube, owner } = this.lockContext;
    const next = { packed: await packState(raw), inputsHash };
    this.ours.add(sha256(next.packed));
    this.parts = (await replaceSmallState(kube, owner, this.parts, next)) ?? (await this.readAndWrite(next));
  }

  saveProgress(progress: RunProgress, retry: boolean): Promise<void> {
    const { kube, owner, lock } = this.lockContext;
    const write = (): Promise<void> => writeProgress(kube, owner, lock, progress);
    return retry ? retryUntilLockTimeout(this.lockContext, write) : write();
  }

  savePlanText(hash: string, text: string): Promise<void> {
    const { kube, owner } = this.lockContext;
    return retryUntilLockTimeout(this.lockContext, () => storePlanText(kube, owner, hash, text));
  }

  private async readAndWrite(next: NewState): Promise<Secret[]> {
    const { kube, owner, lock } = this.lockContext;
    const found = await readState(kube, owner);
    const { content } = found;
    // If the state was removed or damaged while this run holds the lock, the run's own state replaces it.
    const mine =
      content.is === "read" ? this.ours.has(content.checksum) : holderOf(await readLock(kube, owner))?.id === lock.id;
    if (!mine)
      throw new RunFailure(
        "step",
        "Someone else wrote the state during this run, so the run's own state was not stored.",
      );
    const alreadyStored =
      content.is === "read" && content.packed.equals(next.packed) && content.inputsHash === next.inputsHash;
    return alreadyStored ? repairState(kube, owner, found) : writeState(kube, owner, found, next);
  }
}
