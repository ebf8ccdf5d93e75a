import { writeFileSync } from "node:fs";
import { z } from "zod";
import type { Operation } from "../api/contract.ts";
import { newEvent } from "../catalog/events.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import { printable, truncate } from "../encoding/text.ts";
import { parseState } from "../state/codec.ts";
import type { RootFiles } from "../workspace/inputs/render.ts";
import { MAX_HEALTH_BYTES } from "../workspace/run/result.ts";
import { type Bench, checked, QUIET, type Workbench } from "./commands.ts";
import { runtimeEnvironment } from "./environment.ts";
import { OPERATION_STEPS } from "./operations.ts";
import { ProgressReporter } from "./progress.ts";
import { withModuleProviders } from "./provider-addresses.ts";
import { type RuntimeSetting, runRuntime } from "./runtime.ts";
import { shownHealthWords } from "./sensitivity.ts";
import type { Session } from "./session.ts";
import type { Shutdown } from "./shutdown.ts";
import { Stop } from "./stop.ts";
import { StateSync } from "./sync.ts";
import { checkModule, checkRuntime, type WorkPaths, writeWorkspace } from "./workspace.ts";

export interface Prepared {
  runtime: RuntimeSetting;
  /** The state file that the runtime works on. */
  file: string;
  module: string;
  version: string;
}

const versionJson = z.object({ terraform_version: z.string().regex(/^[\w.+-]{1,64}$/) });

async function runtimeVersion(runtime: RuntimeSetting): Promise<string> {
  const { stdout } = await runRuntime(runtime, ["version", "-json"], true);
  const version = versionJson.safeParse(parseOrUndefined(stdout)).data?.terraform_version;
  if (version) return version;
  if (runtime.interrupt.aborted) throw new Stop("interrupted", "The run was told to stop.");
  throw new Stop("image-layout", "/captf/runtime does not answer as tofu or terraform does.");
}

function reportHealth({ session, sync }: Workbench): void {
  const state = parseState(sync.storedState);
  const text = state.is === "read" && shownHealthWords(state.outputs, session.mask);
  if (text) session.result.health = { serial: state.serial, text: truncate(printable(text), MAX_HEALTH_BYTES) };
}

/** Runs the operation's steps while the state follows, and stores the last state however they end. */
async function withSync(
  bench: Workbench,
  steps: (bench: Workbench) => Promise<unknown>,
  shutdown: Shutdown,
): Promise<void> {
  const { session, sync, progress } = bench;
  const { request, result } = session;
  const [stepsDone, allDone] = [new AbortController(), new AbortController()];
  const following = sync.follow(stepsDone.signal).catch((error) => {
    // What cannot be stored must not go on being created.
    session.fail(error);
    shutdown.interrupt.abort();
  });
  const reporting = progress.follow(allDone.signal);
  try {
    await steps(bench);
  } catch (error) {
    session.fail(error);
  }
  stepsDone.abort();
  await following;
  try {
    await sync.finish(request.op === "apply" && !result.error ? request.inputsHash : undefined);
  } catch (error) {
    // A state that is not stored matters more than whatever else went wrong.
    result.error = undefined;
    result.unsaved = true;
    throw error;
  } finally {
    if (result.unsaved) result.unrecorded = progress.unrecorded();
    allDone.abort();
    await reporting;
  }
  reportHealth(bench);
  if (sync.lacksResources) result.unverified = true;
  if (request.op === "destroy" && sync.resources > 0)
    throw new Stop("step", `The destroy left ${sync.resources} resources in the state.`);
}

/** Checks the layout, writes the root, and asks the runtime for its version. */
export async function prepare(
  session: Session,
  paths: WorkPaths,
  files: RootFiles | undefined,
  shutdown: Shutdown,
): Promise<Prepared> {
  const { request, result, print } = session;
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
      print: (line: string) => print(session.output(line)),
      interrupt: shutdown.interrupt.signal,
      kill: shutdown.kill,
    };
    return { runtime, file: stateFile, version: await runtimeVersion(runtime) };
  });
  result.runtimeVersion = version;
  session.announce(newEvent("RunStarted", `Running ${request.op} with ${request.image}, runtime version ${version}.`));
  return { runtime, file, module: paths.module, version };
}

export async function initialize(bench: Bench): Promise<void> {
  checked(bench, await runRuntime(bench.runtime, ["init", ...QUIET]));
}

/** Takes the lock, fetches the state, and runs an operation of the module on it. */
export async function operate(
  bench: Bench,
  op: Exclude<Operation, "restore">,
  { file, module, version }: Prepared,
  shutdown: Shutdown,
  baselines: Workbench["baselines"] = [],
): Promise<void> {
  const { session, store } = bench;
  const state = await session.step("init", async () => {
    await store.lock(version);
    const stored = await store.fetch();
    const fetched = { ...stored, raw: await withModuleProviders(stored.raw, module) };
    writeFileSync(file, fetched.raw);
    await initialize(bench);
    return fetched;
  });
  const sync = new StateSync({ store, file, print: session.print, deadline: shutdown.deadline }, state);
  const progress = new ProgressReporter(session, store, sync);
  await withSync({ ...bench, sync, progress, baselines }, OPERATION_STEPS[op], shutdown);
}
