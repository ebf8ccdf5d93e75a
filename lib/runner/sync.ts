import { readFileSync, statSync } from "node:fs";
import { backoff, sleep } from "../kube/backoff.ts";
import { messageOf } from "../kube/errors.ts";
import { parseState, StateTooLarge } from "../state/codec.ts";
import { withDroppedInstances } from "../state/instances.ts";
import type { FetchedState, StateBackend, StateVersion } from "./backend.ts";
import { RunFailure } from "./failure.ts";

export interface SyncOptions {
  backend: StateBackend;
  file: string;
  print: (line: string) => void;
  /** When to give up retrying. */
  deadline: AbortSignal;
}

const POLL = 100;

/** Carries each complete version of the runtime's local state file to the store. */
export class StateSync {
  private latest: StateVersion;
  private stored: StateVersion;
  private fileStamp = "";
  /** Whether the file, when last looked at, was a whole state. */
  private complete = true;
  private keeping = false;
  /** Whether the file lacks resources that the stored state keeps. */
  lacksResources = false;
  /** Why the last attempt to store a version failed, if it did. */
  problem?: string;

  constructor(
    private readonly options: SyncOptions,
    private readonly first: FetchedState,
  ) {
    this.latest = this.stored = first;
  }

  get resources(): number {
    return this.latest.resources;
  }

  get file(): string {
    return this.options.file;
  }

  get firstState(): Buffer {
    return this.first.raw;
  }

  get storedState(): Buffer {
    return this.stored.raw;
  }

  /** From here on, a resource that leaves the file stays in the stored state. A provider may be wrong that it is gone. */
  keepEveryResource(): void {
    this.readFile();
    this.keeping = true;
  }

  /** Uploads until told to stop. It rejects only when no retry could help. */
  async follow(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      await this.saveLatest(stop);
      await sleep(POLL, stop);
    }
  }

  /** Stores the last version, under a new inputs hash if one is given. It resolves only once that is done. */
  async finish(inputsHash?: string): Promise<void> {
    this.fileStamp = "";
    this.readFile();
    if (inputsHash && this.complete && inputsHash !== this.latest.inputsHash)
      this.latest = { ...this.latest, inputsHash };
    await this.saveLatest(this.options.deadline);
    if (this.stored !== this.latest)
      throw new RunFailure(
        "step",
        `The state could not be stored before the deadline${this.problem ? `: ${this.problem}` : "."}`,
      );
    if (!this.complete)
      throw new RunFailure("step", "The runtime left no complete state file; the last complete one is stored.");
  }

  private readFile(): void {
    const stat = statSync(this.options.file, { throwIfNoEntry: false });
    const stamp = `${stat?.ino}/${stat?.size}/${stat?.mtimeMs}`;
    if (stamp === this.fileStamp) return;
    this.fileStamp = stamp;
    // The runtime truncates the file and then writes it, and OpenTofu can leave it empty for minutes.
    const raw = stat ? readFileSync(this.options.file) : Buffer.alloc(0);
    const state = parseState(raw);
    if (state.is === "encrypted")
      throw new RunFailure("step", "The runtime encrypted the state, which CAPTF cannot store.");
    this.complete = state.is === "read" && state.lineage === this.first.lineage;
    if (state.is !== "read" || !this.complete) return;
    const { latest } = this;
    this.lacksResources = this.keeping && state.resources < latest.resources;
    const next = this.lacksResources
      ? { raw: withDroppedInstances(latest.raw, raw) }
      : { raw, resources: state.resources };
    if (!next.raw.equals(latest.raw)) this.latest = { ...latest, ...next };
  }

  private async saveLatest(giveUp: AbortSignal): Promise<void> {
    for (let failures = 1; !giveUp.aborted; failures++) {
      this.readFile();
      const version = this.latest;
      if (version === this.stored) return;
      try {
        await this.options.backend.save(version);
        this.stored = version;
        this.problem = undefined;
        return;
      } catch (error) {
        if (error instanceof RunFailure) throw error;
        if (error instanceof StateTooLarge)
          throw new RunFailure("step", `The state cannot be stored: ${error.message}.`);
        // An attempt that the deadline cut short says less than the one before it.
        if (!giveUp.aborted) this.problem = messageOf(error);
        this.options.print(`captf: the state is not stored yet, retrying: ${messageOf(error)}`);
        await sleep(backoff(failures, 200, 5000), giveUp);
      }
    }
  }
}
