import { sleep } from "../kube/backoff.ts";
import { messageOf } from "../kube/errors.ts";
import { eachLine } from "../kube/lines.ts";
import type { RunResult } from "../workspace/run/result.ts";
import { parseChangeCounts } from "./diagnostics.ts";
import { RunFailure } from "./failure.ts";

export interface RuntimeOptions {
  path: string;
  cwd: string;
  env: Record<string, string>;
  /** Takes one line for the log, and masks it. */
  print: (line: string) => void;
  /** Asks the runtime to stop, once. */
  interrupt: AbortSignal;
  /** Kills it. */
  kill: AbortSignal;
  /** Keeps it out of a terminal's process group. Ctrl-C on top of `interrupt` would make it quit without saving. */
  detached?: boolean;
}

export interface OutputOptions {
  /** Returns the standard output instead of logging it, since it may hold sensitive values. */
  capture?: boolean;
  /** Sees each line of the standard output. */
  onLine?: (line: string) => void;
}

export interface RuntimeExit {
  code: number;
  /** It died by a signal, and so could not write its state. */
  killed: boolean;
  /** Only the last part, if it is long. */
  stderr: string;
  /** Only when captured. */
  stdout: string;
  changes?: RunResult["changes"];
}

const STDERR_KEPT = 256 * 1024;
/** A process that the runtime left behind can hold its pipes open for ever. */
const PIPE_GRACE = 2000;

function spawn({ path, cwd, env, detached }: RuntimeOptions, args: string[]): Bun.Subprocess<"ignore", "pipe", "pipe"> {
  try {
    return Bun.spawn([path, ...args], { cwd, env, detached, stdin: "ignore", stdout: "pipe", stderr: "pipe" });
  } catch (error) {
    throw new RunFailure(
      "image-layout",
      `/captf/runtime cannot be run; it may need a libc that the image lacks (${messageOf(error)}).`,
    );
  }
}

/** Runs one command of the runtime, with no shell. */
export async function spawnRuntime(options: RuntimeOptions & OutputOptions, args: string[]): Promise<RuntimeExit> {
  const child = spawn(options, args);
  const exit: RuntimeExit = { code: 0, killed: false, stderr: "", stdout: "" };
  const done = new AbortController();
  // To the process and not its group: a provider that got the signal too would drop what it is creating.
  options.interrupt.addEventListener("abort", () => child.kill("SIGTERM"), { signal: done.signal });
  options.kill.addEventListener("abort", () => child.kill("SIGKILL"), { signal: done.signal });
  const output = Promise.all([
    eachLine(child.stdout, (line) => {
      if (options.capture) exit.stdout += `${line}\n`;
      else options.print(line);
      options.onLine?.(line);
      exit.changes = parseChangeCounts(line) ?? exit.changes;
    }),
    eachLine(child.stderr, (line) => {
      options.print(line);
      exit.stderr += `${line}\n`;
      if (exit.stderr.length > 2 * STDERR_KEPT) exit.stderr = exit.stderr.slice(-STDERR_KEPT);
    }),
  ]);
  exit.code = await child.exited;
  exit.killed = child.signalCode !== null;
  await Promise.race([output, sleep(PIPE_GRACE, done.signal)]);
  done.abort();
  return exit;
}
