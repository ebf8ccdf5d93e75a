import type { Home } from "./home.ts";
import { killLeftovers } from "./node/pod-files.ts";
import { isAlive, stop } from "./processes.ts";

/** The node gives its runners this long to save their state, and is itself given a little more. */
export const RUNNER_PATIENCE = 30_000;

/** Ends what `up` started and nothing else. Tells whether anything was running. */
export async function down(home: Home): Promise<boolean> {
  const running = home.started().filter(([, started]) => isAlive(started));
  for (const [name, started] of running) await stop(started, name === "node" ? RUNNER_PATIENCE + 5000 : 5000);
  killLeftovers(home);
  return running.length > 0;
}
