import { unlock } from "../state/lock.ts";
import type { RootFiles } from "../workspace/inputs/render.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import { ClusterStore } from "./cluster-store.ts";
import { type Holding, persistently } from "./locking.ts";
import { initialize, operate, prepare } from "./operate.ts";
import { restore } from "./restore.ts";
import type { Session } from "./session.ts";
import type { Shutdown } from "./shutdown.ts";
import { readBaselines } from "./workspace.ts";

/** The steps of a Job. */
export async function execute(
  session: Session,
  holding: Holding,
  paths: RunnerPaths,
  files: RootFiles | undefined,
  shutdown: Shutdown,
): Promise<void> {
  const { request, result } = session;
  const { kube, owner } = holding;
  const prepared = await prepare(session, paths, files, shutdown);

  const stale = request.forceUnlock;
  if (stale)
    result.forceUnlocked = await session.step("force-unlock", () =>
      persistently(holding, () => unlock(kube, owner, stale)),
    );

  const bench = { session, runtime: prepared.runtime, store: new ClusterStore(holding) };
  const { op, restore: wanted } = request;
  if (op !== "restore") return operate(bench, op, prepared, shutdown, readBaselines(paths.config));
  await session.step("init", async () => {
    await bench.store.lock(prepared.version);
    await initialize(bench);
  });
  if (!wanted) throw new Error("The request names no backup to restore.");
  await restore(bench, holding, wanted, paths, prepared.file);
}
