import type { SandboxDirectory } from "./directory.ts";
import { killLeftovers } from "./node/pod-files.ts";
import { isAlive, stopProcess } from "./processes.ts";

/** The node gives its runners this long to save their state, and is itself given a little more. */
export const RUNNER_GRACE_PERIOD = 30_000;

/** Ends what `up` started and nothing else. Tells whether anything was running. */
export async function down(sandbox: SandboxDirectory): Promise<boolean> {
  const running = sandbox.started().filter(([, started]) => isAlive(started));
  for (const [name, started] of running)
    await stopProcess(started, name === "node" ? RUNNER_GRACE_PERIOD + 5000 : 5000);
  killLeftovers(sandbox);
  return running.length > 0;
}
