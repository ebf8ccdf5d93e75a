import { randomInt } from "node:crypto";
import { closeSync, existsSync, openSync, readFileSync } from "node:fs";
import { sleep } from "../kube/backoff.ts";

export interface ProcessId {
  pid: number;
  /** Its start time, which distinguishes it from a later process with the same pid. */
  birth?: string;
}

/** Undefined once the process has ended, also while nobody has reaped it. */
function birthOf(pid: number): string | undefined {
  if (!existsSync("/proc/self/stat")) {
    const [state, ...started] = Bun.spawnSync(["ps", "-o", "stat=,lstart=", "-p", String(pid)])
      .stdout.toString()
      .trim()
      .split(/\s+/);
    return state && !state.startsWith("Z") ? started.join(" ") : undefined;
  }
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? undefined : fields[19];
  } catch {
    return undefined;
  }
}

export function isAlive({ pid, birth }: ProcessId): boolean {
  return birth !== undefined && birthOf(pid) === birth;
}

/** A negative number names a process group. One that has just ended is no error. */
export function sendSignal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as { code?: string }).code !== "ESRCH") throw error;
  }
}

/** Starts a process in a session of its own, so that it outlives its starter and takes no Ctrl-C meant for that. */
export function startDetached(
  command: string[],
  log: string,
  options: { cwd: string; env: NodeJS.ProcessEnv },
): ProcessId & { exited: Promise<number> } {
  const output = openSync(log, "a");
  try {
    const child = Bun.spawn(command, { ...options, stdin: "ignore", stdout: output, stderr: output, detached: true });
    child.unref();
    return { pid: child.pid, birth: birthOf(child.pid), exited: child.exited };
  } finally {
    closeSync(output);
  }
}

/** Sends SIGTERM, and SIGKILL after the grace period. */
export async function stopProcess(started: ProcessId, gracePeriod: number): Promise<void> {
  if (!isAlive(started)) return;
  sendSignal(started.pid, "SIGTERM");
  sendSignal(started.pid, "SIGCONT");
  for (const until = Date.now() + gracePeriod; isAlive(started); await sleep(20)) {
    if (Date.now() > until) sendSignal(-started.pid, "SIGKILL");
  }
}

/** Bun looks the path up at its first use, and Linux adds " (deleted)" to it once an upgrade has replaced the file. */
const EXECUTABLE = process.execPath;

/** This program: the compiled binary, or Bun with the entry point and with the flags that bin/captf gave it. */
export function selfCommand(): string[] {
  return Bun.main.startsWith("/$bunfs/") ? [EXECUTABLE] : [EXECUTABLE, ...process.execArgv, Bun.main];
}

/** Above a kubelet's ports, and below the node ports and those that the system gives to any socket which asks for none. */
const PORTS = { first: 12_000, count: 18_000 };
/** Their programs may not be listening yet. */
const givenPorts = new Set<number>();

function freePort(): number {
  for (;;) {
    const port = PORTS.first + randomInt(PORTS.count);
    if (givenPorts.has(port)) continue;
    try {
      Bun.listen({ hostname: "127.0.0.1", port, socket: { data() {} } }).stop(true);
      givenPorts.add(port);
      return port;
    } catch (error) {
      if ((error as { code?: string }).code !== "EADDRINUSE") throw error;
    }
  }
}

export function freePorts(count: number): number[] {
  return Array.from({ length: count }, freePort);
}
