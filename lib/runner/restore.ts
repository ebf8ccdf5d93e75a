import { join } from "node:path";
import { STATE_KEY } from "../state/parts.ts";
import { InvalidBackup, restoreBackup } from "../state/restore.ts";
import { type RunContext, runCommandStep } from "./context.ts";
import { RunFailure } from "./failure.ts";
import type { RunnerHost } from "./host.ts";
import { type LockContext, retryUntilLockTimeout } from "./locking.ts";
import { runInit } from "./operate.ts";
import { withModuleProviders } from "./provider-addresses.ts";

function mountedBackup(host: RunnerHost, directory: string): Buffer {
  const parts: Buffer[] = [];
  const next = (): string => join(directory, String(parts.length), STATE_KEY);
  while (host.exists(next())) parts.push(host.read(next()));
  return Buffer.concat(parts);
}

/** Stores the mounted backup as the state, and checks that the runtime can read it. */
export async function restoreFromBackup(
  context: RunContext,
  lockContext: LockContext,
  directory: string,
): Promise<void> {
  const { session, host, backend, module, stateFile } = context;
  await session.step("init", async () => {
    await backend.lock(context.runtimeVersion);
    await runInit(context);
  });
  const wanted = session.request.restore;
  if (!wanted) throw new Error("The request names no backup to restore.");
  const restored = await session.step("state-push", () =>
    retryUntilLockTimeout(lockContext, () =>
      restoreBackup(lockContext.kube, lockContext.owner, mountedBackup(host, directory), wanted, (raw) =>
        withModuleProviders(raw, module),
      ).catch((error) => {
        throw error instanceof InvalidBackup ? new RunFailure("step", error.message) : error;
      }),
    ),
  );
  host.write(stateFile, restored);
  await runCommandStep(context, "state-list", ["state", "list"]);
}
