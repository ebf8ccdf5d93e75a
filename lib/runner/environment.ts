import { join } from "node:path";
import { isReservedEnv } from "../api/contract.ts";

/** The environment for the runtime, and the names of the reserved variables that were removed from it. */
export function runtimeEnvironment(
  inherited: NodeJS.ProcessEnv,
  work: string,
  cliConfig: string | undefined,
): { env: Record<string, string>; dropped: string[] } {
  const entries = Object.entries(inherited).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return {
    env: {
      ...Object.fromEntries(entries.filter(([name]) => !isReservedEnv(name))),
      HOME: work,
      TF_DATA_DIR: join(work, "data"),
      // OpenTofu refuses an interval under 20 seconds. This value overflows, which makes it write after every resource.
      TF_STATE_PERSIST_INTERVAL: "9223372037",
      TF_IN_AUTOMATION: "1",
      TF_INPUT: "0",
      CHECKPOINT_DISABLE: "1",
      ...(cliConfig && { TF_CLI_CONFIG_FILE: cliConfig }),
    },
    dropped: entries.filter(([name, value]) => isReservedEnv(name) && value !== "").map(([name]) => name),
  };
}
