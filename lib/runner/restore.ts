import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { STATE_KEY } from "../state/parts.ts";
import { InvalidBackup, restoreBackup } from "../state/restore.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import type { RunRequest } from "../workspace/run/request.ts";
import { type RunContext, runCommandStep } from "./context.ts";
import { RunFailure } from "./failure.ts";
import { type LockContext, retryUntilLockTimeout } from "./locking.ts";
import { withModuleProviders } from "./provider-addresses.ts";

function mountedBackup(directory: string): Buffer {
  const parts: Buffer[] = [];
  const next = (): string => join(directory, String(parts.length), STATE_KEY);
  while (existsSync(next())) parts.push(readFileSync(next()));
  return Buffer.concat(parts);
}

/** Writes the mounted backup as the state, and has the runtime show that it can read it. */
export async function restoreFromBackup(
  context: RunContext,
  lockContext: LockContext,
  wanted: NonNullable<RunRequest["restore"]>,
  { backup, module }: RunnerPaths,
  stateFile: string,
): Promise<void> {
  const { session } = context;
  const restored = await session.step("state-push", () =>
    retryUntilLockTimeout(lockContext, () =>
      restoreBackup(lockContext.kube, lockContext.owner, mountedBackup(backup), wanted, (raw) =>
        withModuleProviders(raw, module),
      ).catch((error) => {
        throw error instanceof InvalidBackup ? new RunFailure("step", error.message) : error;
      }),
    ),
  );
  writeFileSync(stateFile, restored);
  await runCommandStep(context, "state-list", ["state", "list"]);
}
