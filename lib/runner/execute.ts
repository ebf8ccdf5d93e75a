import { unlockState } from "../state/lock.ts";
import type { RootFiles } from "../workspace/inputs/render.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import { ClusterBackend } from "./cluster-backend.ts";
import { type LockContext, retryUntilLockTimeout } from "./locking.ts";
import { prepareRun, runInit, runOperation } from "./operate.ts";
import { restoreFromBackup } from "./restore.ts";
import type { RunSession } from "./session.ts";
import type { Shutdown } from "./shutdown.ts";
import { readBaselines } from "./working-directory.ts";

/** The steps of a Job. */
export async function executeJob(
  session: RunSession,
  lockContext: LockContext,
  paths: RunnerPaths,
  files: RootFiles | undefined,
  shutdown: Shutdown,
): Promise<void> {
  const { request, result } = session;
  const { kube, owner } = lockContext;
  const prepared = await prepareRun(session, paths, files, shutdown);

  const stale = request.forceUnlock;
  if (stale)
    result.forceUnlocked = await session.step("force-unlock", () =>
      retryUntilLockTimeout(lockContext, () => unlockState(kube, owner, stale)),
    );

  const context = { session, runtime: prepared.runtime, backend: new ClusterBackend(lockContext) };
  const { op, restore: wanted } = request;
  if (op !== "restore") return runOperation(context, op, prepared, shutdown, readBaselines(paths.config));
  await session.step("init", async () => {
    await context.backend.lock(prepared.version);
    await runInit(context);
  });
  if (!wanted) throw new Error("The request names no backup to restore.");
  await restoreFromBackup(context, lockContext, wanted, paths, prepared.file);
}
