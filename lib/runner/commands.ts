import type { Step } from "../api/contract.ts";
import { summarizeErrors } from "./diagnostics.ts";
import type { ProgressReporter } from "./progress.ts";
import { type Exit, type RuntimeSetting, runRuntime } from "./runtime.ts";
import type { Session } from "./session.ts";
import { Stop } from "./stop.ts";
import type { Store } from "./store.ts";
import type { StateSync } from "./sync.ts";

/** What the steps of an operation work with. */
export interface Bench {
  session: Session;
  runtime: RuntimeSetting;
  store: Store;
}

/** What the steps work with once the state has been fetched. */
export interface Workbench extends Bench {
  sync: StateSync;
  progress: ProgressReporter;
  /** See BASELINES_FILE. */
  baselines: Record<string, unknown>[];
}

export const QUIET = ["-no-color", "-input=false"];

/** Turns a bad exit into the cause that stops the run. */
export function checked({ session, runtime }: Bench, exit: Exit, allowed = 0): Exit {
  if (exit.code === 0 || (exit.code === allowed && !exit.killed)) return exit;
  if (runtime.interrupt.aborted) throw new Stop("interrupted", "The run was told to stop.", exit.code);
  // Masked before it is cut up, so that no secret is split into pieces that the mask does not know.
  const summary = summarizeErrors(session.mask(exit.stderr));
  const how = exit.killed
    ? `was killed (exit code ${exit.code}), perhaps for lack of memory`
    : `exited with ${exit.code}`;
  throw new Stop("step", summary || `The runtime ${how}; see the pod's log.`, exit.code);
}

/** A step that is one command of the runtime. */
export function command(bench: Bench, step: Step, args: string[], allowed?: number): Promise<Exit> {
  return bench.session.step(step, async () => checked(bench, await runRuntime(bench.runtime, args), allowed));
}
