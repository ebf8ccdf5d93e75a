import { z } from "zod";
import type { Operation } from "../api/contract.ts";
import { newEvent } from "../catalog/events.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import { printable, truncate } from "../encoding/text.ts";
import { layoutOfStateFile, rootStateForRuntime } from "../state/layout.ts";
import type { RootFiles } from "../workspace/inputs/render.ts";
import { MAX_HEALTH_BYTES } from "../workspace/run/result.ts";
import type { RunSetup } from "./context.ts";
import { NON_INTERACTIVE, type OperationContext, type RunContext, runRuntime } from "./context.ts";
import { runtimeEnvironment } from "./environment.ts";
import { interruption, RunFailure } from "./failure.ts";
import { moduleInImage } from "./image-layout.ts";
import { runLoading } from "./loading.ts";
import { OPERATION_STEPS } from "./operations.ts";
import { ProgressReporter } from "./progress.ts";
import { withModuleProviders } from "./provider-addresses.ts";
import { maskedExports, shownHealthText } from "./sensitivity.ts";
import { StateSync } from "./sync.ts";
import { checkModule, checkRuntime, type WorkPaths, writeWorkingDirectory } from "./working-directory.ts";

const versionJson = z.object({ terraform_version: z.string().regex(/^[\w.+-]{1,64}$/) });

async function readRuntimeVersion({ host, runtime }: RunContext): Promise<string> {
  const { stdout } = await runRuntime({ host, runtime }, ["version", "-json"], { capture: true });
  const version = versionJson.safeParse(parseOrUndefined(stdout)).data?.terraform_version;
  if (version) return version;
  if (runtime.interrupt.aborted) throw interruption();
  throw new RunFailure("image-layout", "/captf/runtime did not report a version; it must be tofu or terraform.");
}

/** Only the runner knows every secret, so it says what a status may show of the outputs. */
function reportShownOutputs({ session, sync }: OperationContext): void {
  const { serial, outputs } = sync.stored;
  const text = shownHealthText(outputs, session.mask);
  if (text) session.result.health = { serial, text: truncate(printable(text), MAX_HEALTH_BYTES) };
  const masked = maskedExports(outputs, session.mask);
  if (masked) session.result.exports = { serial, masked };
}

/** Runs the steps, stores the state whenever it changes, and stores it once more however the steps end. */
async function withSync(
  context: OperationContext,
  steps: (context: OperationContext) => Promise<unknown>,
): Promise<void> {
  const { session, sync, progress, shutdown } = context;
  const { request, result } = session;
  const [stepsDone, allDone] = [new AbortController(), new AbortController()];
  const following = sync.follow(stepsDone.signal).catch((error) => {
    // Stop creating resources once the state cannot be stored.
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
  reportShownOutputs(context);
  if (sync.lacksResources) result.unverified = true;
  if (request.op === "destroy" && sync.stored.resources > 0)
    throw new RunFailure("step", `The destroy left ${sync.stored.resources} resources in the state.`);
}

/** Checks the image's layout, and writes the working directory. */
export function prepareRun(setup: RunSetup, paths: WorkPaths, files: RootFiles | undefined): Promise<RunContext> {
  const { session, host, shutdown } = setup;
  const { request, print } = session;
  return session.step("prepare", async () => {
    const { layout, directory } = moduleInImage(host, paths);
    const generated = layout === "generated" ? files : undefined;
    if (generated) checkModule(host, paths);
    checkRuntime(host, paths);
    const { root, stateFile, cliConfig } = writeWorkingDirectory(host, paths, generated, request.extraOutputs);
    const { env, dropped } = runtimeEnvironment(host.env, paths.work, cliConfig);
    if (dropped.length > 0) print(`captf: not passed to the runtime: ${dropped.join(", ")}`);
    const runtime = {
      path: paths.runtime,
      cwd: root,
      env,
      print: (line: string) => print(session.shownOutput(line)),
      interrupt: shutdown.interrupt.signal,
      kill: shutdown.kill,
    };
    const prepared: RunContext = { ...setup, runtime, stateFile, module: directory, layout, files };
    if (!files || generated) return prepared;
    return (await import("./root-module.ts")).prepareRootModule(prepared, paths, files);
  });
}

/**
 * The step `init`: `acquire` takes the lock and writes the state file, and then the runtime's `init` runs. Meanwhile the
 * runtime is asked for its version. If it has none, that explains any other failure.
 */
export function initialize<T>(context: RunContext, acquire: () => Promise<T>): Promise<T> {
  const { session } = context;
  const { request, result } = session;
  return session.step("init", async () => {
    const acquiring = acquire();
    const [version, initialized] = await Promise.allSettled([
      readRuntimeVersion(context).then(async (found) => {
        result.runtimeVersion = found;
        await acquiring;
        session.emit(newEvent("RunStarted", `Running ${request.op} with ${request.image}, runtime version ${found}.`));
      }),
      acquiring.then(() => runLoading(context, ["init", ...NON_INTERACTIVE])),
    ]);
    for (const outcome of [version, initialized]) if (outcome.status === "rejected") throw outcome.reason;
    return acquiring;
  });
}

const LAYOUT_TEXT = { generated: "the generated layout (module.role)", root: "the root layout" };

/** Under the other layout every address differs, so a plan would destroy everything and build it again. */
function requireSameLayout({ layout }: RunContext, raw: Buffer): void {
  const stored = layoutOfStateFile(raw);
  if (stored && stored !== layout)
    throw new RunFailure(
      "image-layout",
      `The state has ${LAYOUT_TEXT[stored]} and the image has ${LAYOUT_TEXT[layout]}, so nothing was planned. Use an image built with --layout ${stored}, or push a state for this one with --layout ${layout}.`,
    );
}

/** Takes the lock, fetches the state, and runs an operation of the module on it. */
export async function runOperation(
  context: RunContext,
  op: Exclude<Operation, "restore">,
  baselines: OperationContext["baselines"] = [],
): Promise<void> {
  const { session, host, backend } = context;
  const state = await initialize(context, async () => {
    await backend.lock();
    const stored = await backend.fetch();
    requireSameLayout(context, stored.raw);
    const root = context.layout === "root";
    const fetched = root ? stored : { ...stored, raw: await withModuleProviders(stored.raw, context.module) };
    host.write(context.stateFile, root ? rootStateForRuntime(fetched.raw) : fetched.raw);
    return fetched;
  });
  const sync = new StateSync(context, state);
  const progress = new ProgressReporter(session, backend, sync);
  await withSync({ ...context, sync, progress, baselines }, OPERATION_STEPS[op]);
}
