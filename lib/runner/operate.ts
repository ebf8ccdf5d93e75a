import { writeFileSync } from "node:fs";
import { z } from "zod";
import type { Operation } from "../api/contract.ts";
import { newEvent } from "../catalog/events.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import { printable, truncate } from "../encoding/text.ts";
import { parseState } from "../state/codec.ts";
import type { RootFiles } from "../workspace/inputs/render.ts";
import { MAX_HEALTH_BYTES } from "../workspace/run/result.ts";
import { checkExit, NON_INTERACTIVE, type OperationContext, type RunContext } from "./context.ts";
import { runtimeEnvironment } from "./environment.ts";
import { RunFailure } from "./failure.ts";
import { OPERATION_STEPS } from "./operations.ts";
import { ProgressReporter } from "./progress.ts";
import { withModuleProviders } from "./provider-addresses.ts";
import { type RuntimeOptions, runRuntime } from "./runtime.ts";
import { shownHealthText } from "./sensitivity.ts";
import type { RunSession } from "./session.ts";
import type { Shutdown } from "./shutdown.ts";
import { StateSync } from "./sync.ts";
import { checkModule, checkRuntime, type WorkPaths, writeWorkingDirectory } from "./working-directory.ts";

export interface PreparedRun {
  runtime: RuntimeOptions;
  /** The state file that the runtime works on. */
  file: string;
  module: string;
  version: string;
}

const versionJson = z.object({ terraform_version: z.string().regex(/^[\w.+-]{1,64}$/) });

async function runtimeVersion(runtime: RuntimeOptions): Promise<string> {
  const { stdout } = await runRuntime(runtime, ["version", "-json"], true);
  const version = versionJson.safeParse(parseOrUndefined(stdout)).data?.terraform_version;
  if (version) return version;
  if (runtime.interrupt.aborted) throw new RunFailure("interrupted", "The run was told to stop.");
  throw new RunFailure("image-layout", "/captf/runtime does not answer as tofu or terraform does.");
}

function reportHealth({ session, sync }: OperationContext): void {
  const state = parseState(sync.storedState);
  const text = state.is === "read" && shownHealthText(state.outputs, session.mask);
  if (text) session.result.health = { serial: state.serial, text: truncate(printable(text), MAX_HEALTH_BYTES) };
}

/** Runs the operation's steps while the state follows, and stores the last state however they end. */
async function withSync(
  context: OperationContext,
  steps: (context: OperationContext) => Promise<unknown>,
  shutdown: Shutdown,
): Promise<void> {
  const { session, sync, progress } = context;
  const { request, result } = session;
  const [stepsDone, allDone] = [new AbortController(), new AbortController()];
  const following = sync.follow(stepsDone.signal).catch((error) => {
    // What cannot be stored must not go on being created.
    session.fail(error);
    shutdown.interrupt.abort();
  });
  const reporting = progress.follow(allDone.signal);
  try {
    await steps(context);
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
  reportHealth(context);
  if (sync.lacksResources) result.unverified = true;
  if (request.op === "destroy" && sync.resources > 0)
    throw new RunFailure("step", `The destroy left ${sync.resources} resources in the state.`);
}

/** Checks the layout, writes the root, and asks the runtime for its version. */
export async function prepareRun(
  session: RunSession,
  paths: WorkPaths,
  files: RootFiles | undefined,
  shutdown: Shutdown,
): Promise<PreparedRun> {
  const { request, result, print } = session;
  const { runtime, file, version } = await session.step("prepare", async () => {
    if (files) checkModule(paths);
    checkRuntime(paths);
    const { root, stateFile, cliConfig } = writeWorkingDirectory(paths, files);
    const { env, dropped } = runtimeEnvironment(process.env, paths.work, cliConfig);
    if (dropped.length > 0) print(`captf: not passed to the runtime: ${dropped.join(", ")}`);
    const runtime = {
      path: paths.runtime,
      cwd: root,
      env,
      print: (line: string) => print(session.shownOutput(line)),
      interrupt: shutdown.interrupt.signal,
      kill: shutdown.kill,
    };
    return { runtime, file: stateFile, version: await runtimeVersion(runtime) };
  });
  result.runtimeVersion = version;
  session.emit(newEvent("RunStarted", `Running ${request.op} with ${request.image}, runtime version ${version}.`));
  return { runtime, file, module: paths.module, version };
}

export async function runInit(context: RunContext): Promise<void> {
  checkExit(context, await runRuntime(context.runtime, ["init", ...NON_INTERACTIVE]));
}

/** Takes the lock, fetches the state, and runs an operation of the module on it. */
export async function runOperation(
  context: RunContext,
  op: Exclude<Operation, "restore">,
  { file, module, version }: PreparedRun,
  shutdown: Shutdown,
  baselines: OperationContext["baselines"] = [],
): Promise<void> {
  const { session, backend } = context;
  const state = await session.step("init", async () => {
    await backend.lock(version);
    const stored = await backend.fetch();
    const fetched = { ...stored, raw: await withModuleProviders(stored.raw, module) };
    writeFileSync(file, fetched.raw);
    await runInit(context);
    return fetched;
  });
  const sync = new StateSync({ backend, file, print: session.print, deadline: shutdown.deadline }, state);
  const progress = new ProgressReporter(session, backend, sync);
  await withSync({ ...context, sync, progress, baselines }, OPERATION_STEPS[op], shutdown);
}
