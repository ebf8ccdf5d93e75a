import { sha256 } from "../encoding/json.ts";
import { pack } from "../state/codec.ts";
import { holderOf, noteProgress, readLock } from "../state/lock.ts";
import { storePlanText } from "../state/plan-text.ts";
import { rawOf, readState } from "../state/read.ts";
import { tidyState, writeState } from "../state/write.ts";
import type { RunProgress } from "../workspace/run/result.ts";
import { fetchState, type Holding, persistently, takeLock } from "./locking.ts";
import { Stop } from "./stop.ts";
import type { Fetched, Store, Version } from "./store.ts";

/** The object's Lease and Secrets. */
export class ClusterStore implements Store {
  /** The states that this run has read or tried to write. Any other is someone else's work. */
  private readonly ours = new Set<string>();

  constructor(private readonly holding: Holding) {}

  lock(runtimeVersion: string): Promise<void> {
    return takeLock(this.holding, runtimeVersion);
  }

  async fetch(): Promise<Fetched> {
    const state = await fetchState(this.holding);
    this.ours.add(state.checksum);
    return { ...state, raw: await rawOf(state) };
  }

  async save({ raw, inputsHash }: Version): Promise<void> {
    const { kube, owner, lockId } = this.holding;
    const [packed, found] = await Promise.all([pack(raw), readState(kube, owner)]);
    const { content } = found;
    // A state that was removed or damaged under a lock we still hold is best replaced by ours.
    const mine =
      content.is === "read" ? this.ours.has(content.checksum) : holderOf(await readLock(kube, owner))?.id === lockId;
    if (!mine)
      throw new Stop("step", "Someone else wrote the state during this run, so the run's own state was not stored.");
    const checksum = sha256(packed);
    this.ours.add(checksum);
    const arrived = content.is === "read" && content.checksum === checksum && content.inputsHash === inputsHash;
    await (arrived ? tidyState(kube, owner, found) : writeState(kube, owner, found, { packed, inputsHash }));
  }

  report(progress: RunProgress, insist: boolean): Promise<void> {
    const { kube, owner, lockId } = this.holding;
    const note = (): Promise<void> => noteProgress(kube, owner, lockId, progress);
    return insist ? persistently(this.holding, note) : note();
  }

  offer(hash: string, text: string): Promise<void> {
    const { kube, owner } = this.holding;
    return persistently(this.holding, () => storePlanText(kube, owner, hash, text));
  }
}
