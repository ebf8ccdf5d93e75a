import { sleep } from "../kube/backoff.ts";
import { messageOf } from "../kube/errors.ts";
import { eachLine } from "../kube/lines.ts";
import type { RunResult } from "../workspace/run/result.ts";
import { changesIn } from "./diagnostics.ts";
import { Stop } from "./stop.ts";

export interface RuntimeSetting {
  path: string;
  cwd: string;
  env: Record<string, string>;
  /** Takes one line for the log, and masks it. */
  print: (line: string) => void;
  /** Sees each line of the standard output. */
  watch?: (line: string) => void;
  /** Asks the runtime to stop, once. */
  interrupt: AbortSignal;
  /** Ends it. */
  kill: AbortSignal;
  /** Keeps it out of a terminal's process group. Ctrl-C on top of `interrupt` would make it quit without saving. */
  detached?: boolean;
}

export interface Exit {
  code: number;
  /** It died by a signal, and so could not write its state. */
  killed: boolean;
  /** The end of it. */
  stderr: string;
  /** Only when captured. */
  stdout: string;
  changes?: RunResult["changes"];
}

const STDERR_KEPT = 256 * 1024;
/** A process that the runtime left behind can hold its pipes open for ever. */
const PIPE_GRACE = 2000;

function spawn({ path, cwd, env, detached }: RuntimeSetting, args: string[]): Bun.Subprocess<"ignore", "pipe", "pipe"> {
  try {
    return Bun.spawn([path, ...args], { cwd, env, detached, stdin: "ignore", stdout: "pipe", stderr: "pipe" });
  } catch (error) {
    throw new Stop(
      "image-layout",
      `/captf/runtime cannot be run; it may need a libc that the image lacks (${messageOf(error)}).`,
    );
  }
}

/** Runs one command of the runtime, with no shell. Captured output holds values, so it is never logged. */
export async function runRuntime(setting: RuntimeSetting, args: string[], capture = false): Promise<Exit> {
  if (setting.interrupt.aborted) throw new Stop("interrupted", "The run was told to stop.");
  const child = spawn(setting, args);
  const exit: Exit = { code: 0, killed: false, stderr: "", stdout: "" };
  const done = new AbortController();
  // To the process and not its group: a provider that got the signal too would drop what it is creating.
  setting.interrupt.addEventListener("abort", () => child.kill("SIGTERM"), { signal: done.signal });
  setting.kill.addEventListener("abort", () => child.kill("SIGKILL"), { signal: done.signal });
  const output = Promise.all([
    eachLine(child.stdout, (line) => {
      if (capture) exit.stdout += `${line}\n`;
      else setting.print(line);
      setting.watch?.(line);
      exit.changes = changesIn(line) ?? exit.changes;
    }),
    eachLine(child.stderr, (line) => {
      setting.print(line);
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
