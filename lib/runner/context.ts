import type { Layout } from "../api/layout.ts";
import type { RootFiles } from "../workspace/inputs/render.ts";
import type { Plan } from "../workspace/plan/changes.ts";
import type { StateBackend } from "./backend.ts";
import { summarizeErrors } from "./diagnostics.ts";
import { interruption, RunFailure } from "./failure.ts";
import type { RunnerHost } from "./host.ts";
import type { JobConfig } from "./job-config.ts";
import type { ProgressReporter } from "./progress.ts";
import type { OutputOptions, RuntimeExit, RuntimeOptions } from "./runtime.ts";
import type { RunSession } from "./session.ts";
import type { Shutdown } from "./shutdown.ts";
import type { StateSync } from "./sync.ts";

/** What a run is given before its first step. */
export interface RunSetup {
  session: RunSession;
  host: RunnerHost;
  backend: StateBackend;
  shutdown: Shutdown;
  /** Sees each plan that has changes. */
  onPlan?(plan: Plan): void;
}

/** What the steps work with once the working directory is written. */
export interface RunContext extends RunSetup {
  runtime: RuntimeOptions;
  /** The module's directory. */
  module: string;
  layout: Layout;
  /** A restore has none. */
  files?: RootFiles;
  /** Of a root module: the outputs that it does not mark sensitive. */
  unmarkedOutputs?: string[];
  /** Of a root module: writes its values anew, with these in place of the run's own. */
  writeValues?(changes: Record<string, unknown>): void;
  /** The local state file that the runtime works on. */
  stateFile: string;
}

/** What the steps work with once the state has been fetched. */
export interface OperationContext extends RunContext {
  sync: StateSync;
  progress: ProgressReporter;
  baselines: JobConfig["baselines"];
}

export const NON_INTERACTIVE = ["-no-color", "-input=false"];

/** Runs one command of the runtime, unless the run has been interrupted. */
export async function runRuntime(
  { host, runtime }: Pick<RunContext, "host" | "runtime">,
  args: string[],
  output?: OutputOptions,
): Promise<RuntimeExit> {
  if (runtime.interrupt.aborted) throw interruption();
  return host.spawn({ ...runtime, ...output }, args);
}

/** Throws unless the exit code is 0 or the `allowed` one. */
export function checkExit({ session, runtime }: RunContext, exit: RuntimeExit, allowed = 0): RuntimeExit {
  if (exit.code === 0 || (exit.code === allowed && !exit.killed)) return exit;
  if (runtime.interrupt.aborted) throw interruption(exit.code);
  // Masked before it is cut up, so that no secret is split into pieces that the mask does not know.
  const summary = summarizeErrors(session.mask(exit.stderr));
  const how = exit.killed
    ? `was killed (exit code ${exit.code}), perhaps for lack of memory`
    : `exited with ${exit.code}`;
  throw new RunFailure("step", summary || `The runtime ${how}; see the pod's log.`, exit.code);
}

export async function runChecked(context: RunContext, args: string[], output?: OutputOptions): Promise<RuntimeExit> {
  return checkExit(context, await runRuntime(context, args, output));
}
