import { readFileSync, statSync } from "node:fs";
import { sha256 } from "../core/json.ts";
import type { Owner } from "../core/names.ts";
import { backoff, sleep } from "../kube/backoff.ts";
import type { Kube } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import { pack, parseState, StateTooLarge } from "../state/codec.ts";
import { holderOf, readLock } from "../state/lock.ts";
import { type Readable, readState } from "../state/read.ts";
import { tidyState, writeState } from "../state/write.ts";
import { Stop } from "./stop.ts";

export interface SyncSetting {
  kube: Kube;
  owner: Owner;
  file: string;
  lockId: string;
  print: (line: string) => void;
  /** When to give up retrying. */
  deadline: AbortSignal;
}

interface Version {
  raw: Buffer;
  resources: number;
  inputsHash?: string;
}

const POLL = 100;

/** Carries each complete version of the runtime's local state file to the cluster. */
export class StateSync {
  private latest: Version;
  private stored: Version;
  private fileStamp = "";
  /** Whether the file, when last looked at, was a whole state. */
  private whole = true;
  /** The states that this run has read or tried to write. Any other is someone else's work. */
  private readonly ours: Set<string>;

  constructor(
    private readonly setting: SyncSetting,
    private readonly first: Readable,
  ) {
    this.latest = this.stored = first;
    this.ours = new Set([first.checksum]);
  }

  get resources(): number {
    return this.latest.resources;
  }

  /** Uploads until told to stop. It rejects only when no retry could help. */
  async follow(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      await this.catchUp(stop);
      await sleep(POLL, stop);
    }
  }

  /** Stores the last version, under a new inputs hash if one is given. It resolves only once that is done. */
  async finish(inputsHash?: string): Promise<void> {
    this.fileStamp = "";
    this.look();
    if (inputsHash && this.whole && inputsHash !== this.latest.inputsHash) this.latest = { ...this.latest, inputsHash };
    await this.catchUp(this.setting.deadline);
    if (this.stored !== this.latest) throw new Stop("step", "The state could not be stored before the deadline.");
    if (!this.whole)
      throw new Stop("step", "The runtime left no complete state file; the last complete one is stored.");
  }

  private look(): void {
    const stat = statSync(this.setting.file, { throwIfNoEntry: false });
    const stamp = `${stat?.ino}/${stat?.size}/${stat?.mtimeMs}`;
    if (stamp === this.fileStamp) return;
    this.fileStamp = stamp;
    // The runtime truncates the file and then writes it, and OpenTofu can leave it empty for minutes.
    const raw = stat ? readFileSync(this.setting.file) : Buffer.alloc(0);
    const state = parseState(raw);
    if (state.is === "encrypted") throw new Stop("step", "The runtime encrypted the state, which CAPTF cannot store.");
    this.whole = state.is === "read" && state.lineage === this.first.lineage;
    if (state.is !== "read" || !this.whole || raw.equals(this.latest.raw)) return;
    this.latest = { raw, resources: state.resources, inputsHash: this.latest.inputsHash };
  }

  private async catchUp(giveUp: AbortSignal): Promise<void> {
    for (let failures = 1; !giveUp.aborted; failures++) {
      this.look();
      const version = this.latest;
      if (version === this.stored) return;
      try {
        await this.upload(version);
        this.stored = version;
        return;
      } catch (error) {
        if (error instanceof Stop) throw error;
        if (error instanceof StateTooLarge) throw new Stop("step", `The state cannot be stored: ${error.message}.`);
        this.setting.print(`captf: the state is not stored yet, retrying: ${messageOf(error)}`);
        await sleep(backoff(failures, 200, 5000), giveUp);
      }
    }
  }

  private async upload({ raw, inputsHash }: Version): Promise<void> {
    const { kube, owner, lockId } = this.setting;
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
}
