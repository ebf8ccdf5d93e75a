import type { InputSources } from "../../kinds/adapter.ts";
import { adapterOfRole } from "../../kinds/index.ts";
import { backoff, sleep } from "../../kube/backoff.ts";
import { counted } from "../../term/layout.ts";
import { isPending } from "../../workspace/outputs/read.ts";
import type { PlanSummary, RunResult } from "../../workspace/run/result.ts";
import type { ParsedOutputs } from "../../workspace/workspace.ts";
import { readAsManager } from "../outputs.ts";
import type { TestDirectory } from "./directory.ts";
import { type LocalOperation, type LogLine, runLocally } from "./local-run.ts";
import type { TestCheck } from "./report.ts";

/** Ends the checks. */
class CheckFailed extends Error {
  constructor(
    readonly check: TestCheck["check"],
    message: string,
  ) {
    super(message);
  }
}

function changesIn({ plan }: RunResult): string | undefined {
  const { add = 0, change = 0, destroy = 0, outputChanges = 0, resources = [] }: Partial<PlanSummary> = plan ?? {};
  if (add + change + destroy > 0) return resources.join(", ");
  return outputChanges > 0 ? counted(outputChanges, "output") : undefined;
}

/** Tests a module through the life of one object, from the first apply to the destroy. */
export class ModuleTest {
  readonly checks: TestCheck[] = [];
  /** Whether an apply has started, and so may have created something. */
  began = false;

  constructor(
    private readonly folder: TestDirectory,
    private readonly log: LogLine,
  ) {}

  /** Applies, and checks the outputs and the next plan, until something fails. */
  async runChecks(sources: InputSources, wait: number, stop: AbortSignal): Promise<void> {
    try {
      const { changes } = await this.run("apply", "apply", stop);
      this.record("apply", "ok", `Created ${counted(changes?.add ?? 0, "resource")}.`);
      const first = await this.outputs(sources, wait, stop);
      this.record("outputs", "ok", "They follow the contract, and the module reports good health.");
      await this.checkDrift(stop);
      await this.outputs(sources, wait, stop, first);
    } catch (error) {
      if (!(error instanceof CheckFailed)) throw error;
      this.record(error.check, "fail", error.message);
    }
  }

  /** Tells whether the state is left without resources. */
  async destroy(stop: AbortSignal): Promise<boolean> {
    const { error, changes } = await runLocally(this.folder, "destroy", this.log, stop);
    const left = await this.folder.fetch().then(
      ({ resources }) => resources > 0,
      () => true,
    );
    if (error) this.record("destroy", "fail", left ? error.summary : `${error.summary} The state lists no resources.`);
    else this.record("destroy", "ok", `Destroyed ${counted(changes?.destroy ?? 0, "resource")}.`);
    if (this.folder.unsaved) {
      const advice = `Look for resources with the tag captf.io/name=${this.folder.setup.name}.`;
      this.record("destroy", "warn", `An apply was killed, so it may have made more than its state lists. ${advice}`);
    }
    return !left;
  }

  private record(check: TestCheck["check"], status: TestCheck["status"], message: string): void {
    this.checks.push({ check, status, message });
  }

  private async run(check: TestCheck["check"], op: LocalOperation, stop: AbortSignal): Promise<RunResult> {
    if (op === "apply") this.folder.unsaved = true;
    const result = await runLocally(this.folder, op, this.log, stop);
    this.began ||= result.began;
    if (op === "apply") this.folder.unsaved = result.unsaved === true;
    if (result.error) throw new CheckFailed(check, result.error.summary);
    return result;
  }

  /** Like the manager, it refreshes for as long as the outputs say that more is to come. */
  private async outputs(
    sources: InputSources,
    wait: number,
    stop: AbortSignal,
    earlier?: ParsedOutputs,
  ): Promise<ParsedOutputs> {
    const until = Date.now() + wait;
    for (let attempt = 1; ; attempt++) {
      const { outputs } = await this.folder.fetch();
      const reading = readAsManager(adapterOfRole(this.folder.setup.role), sources, outputs, earlier);
      const { validity, health } = reading;
      if (validity.status === "True" && health?.reason === "Healthy") return reading;
      const { message } = validity.status === "True" && health ? health : validity;
      if (!isPending(reading) || validity.reason === "OutputsInvalid" || Date.now() >= until)
        throw new CheckFailed("outputs", earlier ? `After the drift check: ${message}` : message);
      this.log(`captf: not ready yet. ${message}`);
      await sleep(Math.min(backoff(attempt, 500, 15_000), until - Date.now()), stop);
      await this.run("outputs", "refresh", stop);
    }
  }

  private async checkDrift(stop: AbortSignal): Promise<void> {
    const first = changesIn(await this.run("drift", "drift", stop));
    if (!first) return this.record("drift", "ok", "The next plan is empty.");
    await this.run("drift", "apply", stop);
    const second = changesIn(await this.run("drift", "drift", stop));
    if (second)
      throw new CheckFailed("drift", `The plan never becomes empty. After two applies it still changes ${second}.`);
    this.record("drift", "warn", `The plan is empty only after a second apply, so a new object would drift: ${first}.`);
  }
}
