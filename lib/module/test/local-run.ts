import { existsSync, readdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { adapterOfRole } from "../../kinds/index.ts";
import { LOCAL_HOST } from "../../runner/host.ts";
import { maskFor, SECRET_NAME } from "../../runner/mask.ts";
import { prepareRun, runOperation } from "../../runner/operate.ts";
import { knownSecrets } from "../../runner/secrets.ts";
import { RunSession } from "../../runner/session.ts";
import { stagedShutdown } from "../../runner/shutdown.ts";
import type { WorkPaths } from "../../runner/working-directory.ts";
import { DEPENDENCY_LOCK_FILE, workingDirectoryIn } from "../../runner/working-directory.ts";
import type { RunRequest } from "../../workspace/run/request.ts";
import type { RunResult } from "../../workspace/run/result.ts";
import { writeLocalRootTree } from "../files/root.ts";
import type { TestDirectory } from "./directory.ts";

const GRACE_SECONDS = 600;

export type LocalOperation = "apply" | "refresh" | "drift" | "destroy";
export type LogLine = (line: string) => void;

/** Each Job starts in an empty directory, so the files that the module wrote are removed. Downloaded providers stay. */
async function clearRoot(folder: TestDirectory): Promise<void> {
  const { root } = workingDirectoryIn(folder.work);
  await folder.save(await folder.fetch());
  for (const name of existsSync(root) ? readdirSync(root) : [])
    if (name !== DEPENDENCY_LOCK_FILE) rmSync(join(root, name), { recursive: true, force: true });
}

/** A root module is laid out anew for each run, as a build would, so that a destroy sees a fix. */
function modulePaths({ path, setup: { module, root } }: TestDirectory): Pick<WorkPaths, "module" | "root"> {
  const paths = { module: join(path, "module"), root: join(path, "root") };
  if (!root) return { ...paths, module };
  rmSync(paths.root, { recursive: true, force: true });
  writeLocalRootTree(module, root, paths.root, root);
  return paths;
}

function requestFor({ setup: { role, name, module } }: TestDirectory, op: LocalOperation): RunRequest {
  return {
    version: 1,
    op,
    job: name,
    object: { kind: adapterOfRole(role).kind, namespace: "", name },
    image: module,
    lineage: "",
    inputsHash: "",
    planKey: "",
    lockTimeoutSeconds: 0,
    graceSeconds: GRACE_SECONDS,
    // A Job knows which variables are credentials. Here only their names tell.
    secretEnv: Object.keys(process.env).filter((variable) => SECRET_NAME.test(variable)),
    events: false,
  };
}

/** Runs one operation through the runner, with the folder in place of the cluster. */
export async function runLocally(
  folder: TestDirectory,
  op: LocalOperation,
  log: LogLine,
  stop: AbortSignal,
): Promise<RunResult> {
  const { runtime, files } = folder.setup;
  const request = requestFor(folder, op);
  const shutdown = stagedShutdown(request.graceSeconds);
  if (stop.aborted) shutdown.begin();
  stop.addEventListener("abort", shutdown.begin);
  const mask = maskFor(knownSecrets({ request, files, baselines: [], formerSecrets: {} }, process.env));
  const session = new RunSession(request, { mask, write: log, emit: () => {}, interrupt: shutdown.interrupt.signal });
  try {
    await clearRoot(folder);
    const paths = { ...modulePaths(folder), runtime, work: folder.work, providers: folder.providers };
    const context = await prepareRun({ session, host: LOCAL_HOST, backend: folder, shutdown }, paths, files);
    // Providers look for the user's credentials under HOME.
    const env = { ...context.runtime.env, HOME: homedir() };
    await runOperation({ ...context, runtime: { ...context.runtime, env, detached: true } }, op);
  } catch (error) {
    session.fail(error);
  }
  stop.removeEventListener("abort", shutdown.begin);
  return session.result;
}
