import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { STATE_KEY } from "../state/parts.ts";
import { BadBackup, restoreBackup } from "../state/restore.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import type { RunRequest } from "../workspace/run/request.ts";
import { type Bench, command } from "./commands.ts";
import { type Holding, persistently } from "./locking.ts";
import { withModuleProviders } from "./provider-addresses.ts";
import { Stop } from "./stop.ts";

function mountedBackup(directory: string): Buffer {
  const parts: Buffer[] = [];
  const next = (): string => join(directory, String(parts.length), STATE_KEY);
  while (existsSync(next())) parts.push(readFileSync(next()));
  return Buffer.concat(parts);
}

/** Writes the mounted backup as the state, and has the runtime show that it can read it. */
export async function restore(
  bench: Bench,
  holding: Holding,
  wanted: NonNullable<RunRequest["restore"]>,
  { backup, module }: RunnerPaths,
  stateFile: string,
): Promise<void> {
  const { session } = bench;
  const restored = await session.step("state-push", () =>
    persistently(holding, () =>
      restoreBackup(holding.kube, holding.owner, mountedBackup(backup), wanted, (raw) =>
        withModuleProviders(raw, module),
      ).catch((error) => {
        throw error instanceof BadBackup ? new Stop("step", error.message) : error;
      }),
    ),
  );
  writeFileSync(stateFile, restored);
  await command(bench, "state-list", ["state", "list"]);
}
