import { writeFileSync } from "node:fs";
import { z } from "zod";
import { notice } from "../catalog/events.ts";
import type { RootFiles } from "../core/inputs.ts";
import { parseOrUndefined } from "../core/json.ts";
import type { RunnerPaths } from "../core/paths.ts";
import { unlock } from "../state/lock.ts";
import { type Bench, checked, QUIET } from "./commands.ts";
import { runtimeEnvironment } from "./environment.ts";
import { fetchState, type Holding, persistently, takeLock } from "./locking.ts";
import { OPERATION_STEPS } from "./operations.ts";
import { restore } from "./restore.ts";
import { type RuntimeSetting, runRuntime } from "./runtime.ts";
import type { Session } from "./session.ts";
import type { Shutdown } from "./shutdown.ts";
import { Stop } from "./stop.ts";
import { StateSync } from "./sync.ts";
import { checkModule, checkRuntime, writeWorkspace } from "./workspace.ts";

const versionJson = z.object({ terraform_version: z.string().regex(/^[\w.+-]{1,64}$/) });

async function runtimeVersion(runtime: RuntimeSetting): Promise<string> {
  const { stdout } = await runRuntime(runtime, ["version", "-json"], true);
  const version = versionJson.safeParse(parseOrUndefined(stdout)).data?.terraform_version;
  if (version) return version;
  if (runtime.interrupt.aborted) throw new Stop("interrupted", "The run was told to stop.");
  throw new Stop("image-layout", "/captf/runtime does not answer as tofu or terraform does.");
}

/** Runs the operation's steps while the state follows, and stores the last state however they end. */
async function withSync(
  bench: Bench,
  steps: (bench: Bench) => Promise<unknown>,
  sync: StateSync,
  shutdown: Shutdown,
): Promise<void> {
  const { session } = bench;
  const { request, result } = session;
  const done = new AbortController();
  const following = sync.follow(done.signal).catch((error) => {
    // What cannot be stored must not go on being created.
    session.fail(error);
    shutdown.interrupt.abort();
  });
  try {
    await steps(bench);
  } catch (error) {
    session.fail(error);
  }
  done.abort();
  await following;
  try {
    await sync.finish(request.op === "apply" && !result.error ? request.inputsHash : undefined);
  } catch (error) {
    // A state that is not stored matters more than whatever else went wrong.
    result.error = undefined;
    result.unsaved = true;
    throw error;
  }
  if (request.op === "destroy" && sync.resources > 0)
    throw new Stop("step", `The destroy left ${sync.resources} resources in the state.`);
}

export async function execute(
  session: Session,
  holding: Holding,
  paths: RunnerPaths,
  files: RootFiles | undefined,
  shutdown: Shutdown,
): Promise<void> {
  const { request, result, print } = session;
  const { kube, owner, lockId } = holding;
  const { runtime, file, version } = await session.step("prepare", async () => {
    if (files) checkModule(paths);
    checkRuntime(paths);
    const { root, stateFile, cliConfig } = writeWorkspace(paths, files);
    const { env, dropped } = runtimeEnvironment(process.env, paths.work, cliConfig);
    if (dropped.length > 0) print(`captf: not passed to the runtime: ${dropped.join(", ")}`);
    const runtime = {
      path: paths.runtime,
      cwd: root,
      env,
      print,
      interrupt: shutdown.interrupt.signal,
      kill: shutdown.kill,
    };
    return { runtime, file: stateFile, version: await runtimeVersion(runtime) };
  });
  result.runtimeVersion = version;
  session.announce(notice("RunStarted", `Running ${request.op} with ${request.image}, runtime version ${version}.`));

  const stale = request.forceUnlock;
  if (stale)
    result.forceUnlocked = await session.step("force-unlock", () =>
      persistently(holding, () => unlock(kube, owner, stale)),
    );

  const bench = { session, runtime, holding };
  const { op, restore: wanted } = request;
  const state = await session.step("init", async () => {
    await takeLock(holding, version);
    const fetched = op === "restore" ? undefined : await fetchState(holding);
    if (fetched) writeFileSync(file, fetched.raw);
    checked(bench, await runRuntime(runtime, ["init", ...QUIET]));
    return fetched;
  });
  if (op !== "restore" && state) {
    const sync = new StateSync({ kube, owner, file, lockId, print, deadline: shutdown.deadline }, state);
    await withSync(bench, OPERATION_STEPS[op], sync, shutdown);
  } else if (wanted) await restore(bench, wanted, paths.backup, file);
  else throw new Error("The request names no backup to restore.");
}
