import { join } from "node:path";
import { adapterOf } from "../kinds/index.ts";
import { decideLayout, layoutOfStateFile } from "../state/layout.ts";
import { STATE_KEY } from "../state/parts.ts";
import { InvalidBackup, restoreBackup } from "../state/restore.ts";
import { type RunContext, runChecked } from "./context.ts";
import { RunFailure } from "./failure.ts";
import type { RunnerHost } from "./host.ts";
import { type LockContext, retryUntilLockTimeout } from "./locking.ts";
import { initialize } from "./operate.ts";
import { withModuleProviders } from "./provider-addresses.ts";

function mountedBackup(host: RunnerHost, directory: string): Buffer {
  const parts: Buffer[] = [];
  const next = (): string => join(directory, String(parts.length), STATE_KEY);
  while (host.exists(next())) parts.push(host.read(next()));
  return Buffer.concat(parts);
}

/** A backup of the other layout stays as it is, and the next operation refuses it. */
async function fitToImage({ session, layout, module }: RunContext, backup: Buffer): Promise<Buffer> {
  const raw = decideLayout(backup, layout, adapterOf(session.request.object.kind).outputs);
  return layout === "generated" && layoutOfStateFile(raw) !== "root" ? withModuleProviders(raw, module) : raw;
}

/** Stores the mounted backup as the state, and checks that the runtime can read it. */
export async function restoreFromBackup(
  context: RunContext,
  lockContext: LockContext,
  directory: string,
): Promise<void> {
  const { session, host, backend, stateFile } = context;
  await initialize(context, () => backend.lock());
  const wanted = session.request.restore;
  if (!wanted) throw new Error("The request names no backup to restore.");
  const restored = await session.step("state-push", () =>
    retryUntilLockTimeout(lockContext, () =>
      restoreBackup(lockContext.kube, lockContext.owner, mountedBackup(host, directory), wanted, (raw) =>
        fitToImage(context, raw),
      ).catch((error) => {
        throw error instanceof InvalidBackup ? new RunFailure("step", error.message) : error;
      }),
    ),
  );
  host.write(stateFile, restored);
  await session.step("state-list", () => runChecked(context, ["state", "list"]));
}
