import { jsonEqual } from "../encoding/json.ts";
import { printable, truncate } from "../encoding/text.ts";
import { sleep } from "../kube/backoff.ts";
import { identitiesIn } from "../state/instances.ts";
import { MAX_UNRECORDED, type RunProgress } from "../workspace/run/result.ts";
import type { StateBackend } from "./backend.ts";
import type { RunSession } from "./session.ts";
import type { StateSync } from "./sync.ts";

const POLL = 300;
const CREATION = /^(.+?): (?:Creating\.\.\.|Creation complete after \S+(?: \[(.*)\])?)$/;

/** Follows what an apply creates, and records what the stored state still lacks, in case this process is killed. */
export class ProgressReporter {
  private creating = false;
  /**
   * Resources whose creation has started and that are not in the stored state, by address, with its `id=…` once that is
   * known.
   */
  private readonly begun = new Map<string, string | undefined>();
  private atStart?: Map<string, unknown>;
  private parsed?: { raw: Buffer; identities: Map<string, unknown> };

  constructor(
    private readonly session: RunSession,
    private readonly backend: StateBackend,
    private readonly sync: StateSync,
  ) {}

  /** Takes a line of the apply's output. The runtime prints it before it calls the provider. */
  readonly onLine = (line: string): void => {
    const [, address, id] = CREATION.exec(line) ?? [];
    if (address) this.begun.set(address, id);
  };

  /** Records that creation is about to start, so that the manager knows it even if the run leaves no result. */
  async beginCreating(): Promise<void> {
    this.creating = true;
    await this.backend.saveProgress(this.progress(), true);
  }

  /** Resources that are created or being created, and are not in the stored state. */
  unrecorded(): string[] {
    if (this.begun.size > 0) {
      const raw = this.sync.stored.raw;
      if (this.parsed?.raw !== raw) this.parsed = { raw, identities: identitiesIn(raw) };
      this.atStart ??= identitiesIn(this.sync.first.raw);
      const { identities } = this.parsed;
      for (const address of this.begun.keys())
        if (identities.has(address) && !jsonEqual(identities.get(address), this.atStart.get(address)))
          this.begun.delete(address);
    }
    return [...this.begun]
      .slice(0, MAX_UNRECORDED)
      .map(([address, id]) => this.shown(`${address} (${id ?? "under way"})`));
  }

  /** Reports each change until told to stop. A report that fails is retried. */
  async follow(stop: AbortSignal): Promise<void> {
    for (let reported = this.progress(); !stop.aborted; await sleep(POLL, stop)) {
      const now = this.progress();
      if (jsonEqual([now.unrecorded, now.problem], [reported.unrecorded, reported.problem])) continue;
      reported = await this.backend.saveProgress(now, false).then(
        () => now,
        () => reported,
      );
    }
  }

  private shown(text: string): string {
    return truncate(printable(this.session.mask(text)), 400);
  }

  private progress(): RunProgress {
    const { problem } = this.sync;
    return {
      job: this.session.request.job,
      creating: this.creating,
      unrecorded: this.unrecorded(),
      problem: problem && this.shown(problem),
    };
  }
}
