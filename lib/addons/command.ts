import { resolve } from "node:path";
import { readLimited } from "../io/bounded.ts";
import { messageOf, withErrorPrefix } from "../kube/errors.ts";
import { eachLine } from "../kube/lines.ts";
import { applyResultOf } from "./engine.ts";
import type { ResolvedImage } from "./model/images.ts";
import type { ApplyResult } from "./model/record.ts";
import type { ReadyCommand } from "./model/substitute.ts";
import { MAX_YAML_BYTES, parseObjects } from "./parse.ts";

export interface AddonCommandOptions extends ReadyCommand {
  images: Pick<ResolvedImage, "name" | "image">[];
  /** A file whose current context is the target. */
  kubeconfig: string;
  /** What `dir` is relative to. */
  directory: string;
  timeout: number;
  signal: AbortSignal;
  /** Gets each line of stderr. */
  log(line: string): void;
}

/** Between SIGTERM and SIGKILL. */
const GRACE = 5000;

function environmentOf({ command, images, kubeconfig }: AddonCommandOptions): NodeJS.ProcessEnv {
  const own = (command.env ?? []).map((pair) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)]);
  const mapped = images.flatMap(({ name, image }, index) => [
    [`TILT_IMAGE_${index}`, image],
    [`TILT_IMAGE_MAP_${index}`, name],
  ]);
  return { ...process.env, ...Object.fromEntries([...own, ...mapped]), KUBECONFIG: kubeconfig };
}

function spawn(run: AddonCommandOptions): Bun.Subprocess<"ignore", "pipe", "pipe"> {
  const { args, dir = "" } = run.command;
  const cwd = resolve(run.directory, dir);
  // In a group of its own, so that a timeout also ends what a shell has started.
  return withErrorPrefix(`cannot start ${args[0]} in ${cwd}`, () =>
    Bun.spawn(args, { cwd, env: environmentOf(run), stdin: "ignore", stdout: "pipe", stderr: "pipe", detached: true }),
  );
}

/** Runs a command to its end, and returns its stdout. That may hold Secrets, so no message quotes it. */
export async function runAddonCommand(run: AddonCommandOptions): Promise<string> {
  const child = spawn(run);
  const [program] = run.command.args;
  const signalGroup = (name: NodeJS.Signals): void => {
    try {
      process.kill(-child.pid, name);
    } catch {
      // It has ended already.
    }
  };
  let stopped: string | undefined;
  const stop = (why: string): void => {
    stopped ??= why;
    signalGroup("SIGTERM");
    timers.push(setTimeout(() => signalGroup("SIGKILL"), GRACE));
  };
  const timers = [setTimeout(() => stop(`timed out after ${run.timeout / 1000} s`), run.timeout)];
  const interrupt = (): void => stop("was interrupted");
  run.signal.addEventListener("abort", interrupt);

  let lastLine = "";
  const tooLarge = (): Error => new Error(`printed more than ${MAX_YAML_BYTES} bytes`);
  const output = readLimited(child.stdout, MAX_YAML_BYTES, tooLarge).catch((error) => stop(messageOf(error)));
  const listen = eachLine(child.stderr, (line) => {
    lastLine = line.trim() || lastLine;
    run.log(line);
  });
  const [code, printed] = await Promise.all([child.exited, output, listen]);
  timers.forEach(clearTimeout);
  run.signal.removeEventListener("abort", interrupt);
  if (stopped || code !== 0)
    throw new Error(`${program} ${stopped ?? `exited with ${code}`}${lastLine ? `: ${lastLine}` : ""}`);
  return printed ?? "";
}

export async function runApplyCommand(run: AddonCommandOptions): Promise<ApplyResult> {
  const printed = await runAddonCommand(run);
  try {
    return applyResultOf(await parseObjects(printed), () => run.secrets.length > 0);
  } catch (cause) {
    const rule = "applyCmd must print the YAML of what it applied, and nothing else";
    throw new Error(`${rule}: ${messageOf(cause)}`, { cause });
  }
}
