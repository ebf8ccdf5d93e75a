import type { Step } from "../api/contract.ts";
import { type EventSpec, newEvent, SLOW_STEP_SECONDS } from "../catalog/events.ts";
import { printable, truncate } from "../encoding/text.ts";
import { messageOf } from "../kube/errors.ts";
import type { RunRequest } from "../workspace/run/request.ts";
import { MAX_SUMMARY_BYTES, type RunResult } from "../workspace/run/result.ts";
import { RunFailure } from "./failure.ts";
import type { Mask } from "./mask.ts";

interface SessionOptions {
  mask: Mask;
  /** Set when a plan may show old secrets that the mask does not know. */
  withholdOutput?: boolean;
  write: (line: string) => void;
  emit: (event: EventSpec) => void;
  interrupt: AbortSignal;
}

/** Records one run: its steps, its log and its result. */
export class RunSession {
  readonly result: RunResult;
  /** Stays set from the first slow step on, since `ctl status` takes the last StepStarted for the running step. */
  private reportsSteps = false;

  constructor(
    readonly request: RunRequest,
    private readonly options: SessionOptions,
  ) {
    this.result = { version: 1, job: request.job, began: false, steps: [] };
  }

  readonly print = (line: string): void => this.options.write(this.mask(line));
  /** What may be shown of the runtime's own output, once that has been masked. */
  readonly shownOutput = (text: string): string => (this.options.withholdOutput ? "(withheld)" : text);
  readonly mask: Mask = (text) => this.options.mask(text);
  readonly emit = (event: EventSpec): void => this.options.emit(event);

  /** Times a step and records how it ended. After an interrupt no further step begins. */
  async step<T>(name: Step, work: () => T | Promise<T>): Promise<T> {
    if (this.options.interrupt.aborted) throw new RunFailure("interrupted", `Interrupted before the step ${name}.`);
    const began = performance.now();
    const ended = (exitCode: number): number => {
      const durationMilliseconds = Math.round(performance.now() - began);
      // A step that is repeated is listed once, with its last exit code and all its time.
      const earlier = this.result.steps.find((step) => step.name === name);
      if (earlier)
        Object.assign(earlier, { exitCode, durationMilliseconds: earlier.durationMilliseconds + durationMilliseconds });
      else this.result.steps.push({ name, exitCode, durationMilliseconds });
      return durationMilliseconds;
    };
    this.print(`captf: step ${name}`);
    const reportStart = (): void => {
      this.reportsSteps = true;
      this.emit(newEvent("StepStarted", `The step ${name} started.`));
    };
    let slow: Timer | undefined;
    if (this.reportsSteps) reportStart();
    else slow = setTimeout(reportStart, SLOW_STEP_SECONDS * 1000);
    try {
      const value = await work();
      const took = ended(0);
      if (this.reportsSteps) this.emit(newEvent("StepSucceeded", `The step ${name} succeeded in ${took} ms.`));
      return value;
    } catch (error) {
      ended(error instanceof RunFailure ? error.exitCode : 1);
      this.emit(newEvent("StepFailed", `The step ${name} failed: ${this.fail(error, name)}`));
      throw error;
    } finally {
      clearTimeout(slow);
    }
  }

  /** Records why the run ends, unless that is known already, and returns the summary. */
  fail(error: unknown, step?: Step): string {
    const kind = error instanceof RunFailure ? error.kind : "step";
    this.result.error ??= { kind, step, summary: truncate(printable(this.mask(messageOf(error))), MAX_SUMMARY_BYTES) };
    return this.result.error.summary;
  }
}
