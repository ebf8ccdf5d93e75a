import { homedir } from "node:os";
import { join } from "node:path";

/** Where ctl keeps files that must not be lost. Not the temporary directory or a cache, which get emptied. */
export function stateHome(...parts: string[]): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "captf", ...parts);
}
