import { unlockState } from "../state/lock.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import { ClusterBackend } from "./cluster-backend.ts";
import type { RunSetup } from "./context.ts";
import { RunFailure } from "./failure.ts";
import type { JobConfig } from "./job-config.ts";
import { type LockContext, retryUntilLockTimeout } from "./locking.ts";
import { prepareRun, runOperation } from "./operate.ts";

/** Runs the steps of a Job. A failure ends up in the session's result. */
export async function executeJob(
  setup: Omit<RunSetup, "backend">,
  lockContext: LockContext,
  paths: RunnerPaths,
  { request: { op, forceUnlock, notAfter = Infinity }, files, baselines }: JobConfig,
): Promise<void> {
  const { session } = setup;
  const { kube, owner } = lockContext;
  try {
    // The manager deletes such a Job too, but it may be down, paused or a moment late.
    if (Date.now() >= notAfter) throw new RunFailure("interrupted", "The change window closed before the Job started.");
    const context = await prepareRun({ ...setup, backend: new ClusterBackend(lockContext) }, paths, files);
    if (forceUnlock)
      session.result.forceUnlocked = await session.step("force-unlock", () =>
        retryUntilLockTimeout(lockContext, () => unlockState(kube, owner, forceUnlock)),
      );
    if (op === "restore") await (await import("./restore.ts")).restoreFromBackup(context, lockContext, paths.backup);
    else await runOperation(context, op, baselines);
  } catch (error) {
    session.fail(error);
  }
}
