import type { Step } from "../api/contract.ts";
import type { StateBackend } from "./backend.ts";
import { summarizeErrors } from "./diagnostics.ts";
import { RunFailure } from "./failure.ts";
import type { ProgressReporter } from "./progress.ts";
import { type RuntimeExit, type RuntimeOptions, runRuntime } from "./runtime.ts";
import type { RunSession } from "./session.ts";
import type { StateSync } from "./sync.ts";

/** What the steps of an operation work with. */
export interface RunContext {
  session: RunSession;
  runtime: RuntimeOptions;
  backend: StateBackend;
}

/** What the steps work with once the state has been fetched. */
export interface OperationContext extends RunContext {
  sync: StateSync;
  progress: ProgressReporter;
  /** See BASELINES_FILE. */
  baselines: Record<string, unknown>[];
}

export const NON_INTERACTIVE = ["-no-color", "-input=false"];

/** Turns a bad exit into the cause that stops the run. */
export function checkExit({ session, runtime }: RunContext, exit: RuntimeExit, allowed = 0): RuntimeExit {
  if (exit.code === 0 || (exit.code === allowed && !exit.killed)) return exit;
  if (runtime.interrupt.aborted) throw new RunFailure("interrupted", "The run was told to stop.", exit.code);
  // Masked before it is cut up, so that no secret is split into pieces that the mask does not know.
  const summary = summarizeErrors(session.mask(exit.stderr));
  const how = exit.killed
    ? `was killed (exit code ${exit.code}), perhaps for lack of memory`
    : `exited with ${exit.code}`;
  throw new RunFailure("step", summary || `The runtime ${how}; see the pod's log.`, exit.code);
}

/** A step that is one command of the runtime. */
export function runCommandStep(
  context: RunContext,
  step: Step,
  args: string[],
  allowed?: number,
): Promise<RuntimeExit> {
  return context.session.step(step, async () => checkExit(context, await runRuntime(context.runtime, args), allowed));
}
