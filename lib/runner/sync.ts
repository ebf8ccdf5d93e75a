import { backoff, sleep } from "../kube/backoff.ts";
import { messageOf } from "../kube/errors.ts";
import { parseState, StateTooLarge } from "../state/codec.ts";
import { withDroppedInstances } from "../state/instances.ts";
import { rootStateForStorage } from "../state/layout.ts";
import type { StateVersion } from "./backend.ts";
import type { RunContext } from "./context.ts";
import { RunFailure } from "./failure.ts";

const POLL = 100;
/** Differs from every version of the file, and from its absence. */
const UNREAD = "";

/** Saves each complete version of the runtime's local state file to the backend. */
export class StateSync {
  /** The last version that the backend is known to have. */
  stored: StateVersion;
  private latest: StateVersion;
  private fileVersion: string | undefined = UNREAD;
  /** Whether the file held a complete state when it was last read. */
  private complete = true;
  private keeping = false;
  /** Whether the file lacks resources that the stored state keeps. */
  lacksResources = false;
  /** Why the last attempt to store a version failed, if it did. */
  problem?: string;

  constructor(
    private readonly context: RunContext,
    readonly first: StateVersion,
  ) {
    this.latest = this.stored = first;
  }

  /**
   * From here on, a resource that leaves the file stays in the stored state. A provider may be wrong that it is gone.
   */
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
    this.fileVersion = UNREAD;
    this.readFile();
    if (inputsHash && this.complete && inputsHash !== this.latest.inputsHash)
      this.latest = { ...this.latest, inputsHash };
    await this.saveLatest(this.context.shutdown.deadline);
    if (this.stored !== this.latest)
      throw new RunFailure(
        "step",
        `The state could not be stored before the deadline${this.problem ? `: ${this.problem}` : "."}`,
      );
    if (!this.complete)
      throw new RunFailure("step", "The runtime left no complete state file; the last complete one is stored.");
  }

  private readFile(): void {
    const { host, stateFile, unmarkedOutputs } = this.context;
    const version = host.fileVersion(stateFile);
    if (version === this.fileVersion) return;
    this.fileVersion = version;
    // The runtime truncates the file and then writes it, and OpenTofu can leave it empty for minutes.
    const written = version ? host.read(stateFile) : Buffer.alloc(0);
    const state = parseState(written);
    if (state.is === "encrypted")
      throw new RunFailure("step", "The runtime encrypted the state, which CAPTF cannot store.");
    this.complete = state.is === "read" && state.lineage === this.first.lineage;
    if (state.is !== "read" || !this.complete) return;
    const { latest } = this;
    const raw = unmarkedOutputs ? rootStateForStorage(written, unmarkedOutputs) : written;
    this.lacksResources = this.keeping && state.resources < latest.resources;
    const next = this.lacksResources
      ? { raw: withDroppedInstances(latest.raw, raw), resources: latest.resources }
      : { raw };
    if (!next.raw.equals(latest.raw)) this.latest = { ...state, inputsHash: latest.inputsHash, ...next };
  }

  private async saveLatest(giveUp: AbortSignal): Promise<void> {
    for (let failures = 1; !giveUp.aborted; failures++) {
      this.readFile();
      const version = this.latest;
      if (version === this.stored) return;
      try {
        await this.context.backend.save(version);
        this.stored = version;
        this.problem = undefined;
        return;
      } catch (error) {
        if (error instanceof RunFailure) throw error;
        if (error instanceof StateTooLarge)
          throw new RunFailure("step", `The state cannot be stored: ${error.message}.`);
        // The error of an attempt that the deadline aborted is less useful than the one before it.
        if (!giveUp.aborted) this.problem = messageOf(error);
        this.context.session.print(`captf: the state is not stored yet, retrying: ${messageOf(error)}`);
        await sleep(backoff(failures, 200, 5000), giveUp);
      }
    }
  }
}
