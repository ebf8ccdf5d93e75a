import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeFileAtomic } from "../../io/atomic-write.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import type { SandboxDirectory } from "../directory.ts";
import { isAlive, type ProcessId, sendSignal } from "../processes.ts";

const PROCESS_FILE = "process.json";

/** Stands for the container's `/`. */
export function podRoot(sandbox: SandboxDirectory, { namespace, name }: ObjectKey): string {
  return sandbox.path("pods", `${namespace}_${name}`);
}

export function podLog(sandbox: SandboxDirectory, { namespace, name }: ObjectKey): string {
  return sandbox.path("logs", "pods", `${namespace}_${name}.log`);
}

/** Replaces a file in one step, as the kubelet does, so that no reader sees half a token. */
export function placeFile(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomic(path, content);
}

export function recordProcess(root: string, { pid, birth }: ProcessId): void {
  placeFile(join(root, PROCESS_FILE), JSON.stringify({ pid, birth }));
}

/** Ends the runners of a node that was killed, and removes their files. */
export function killLeftovers(sandbox: SandboxDirectory): void {
  for (const pod of existsSync(sandbox.path("pods")) ? readdirSync(sandbox.path("pods")) : []) {
    const file = sandbox.path("pods", pod, PROCESS_FILE);
    if (!existsSync(file)) continue;
    const started: ProcessId = JSON.parse(readFileSync(file, "utf8"));
    if (isAlive(started)) sendSignal(-started.pid, "SIGKILL");
    rmSync(sandbox.path("pods", pod), { recursive: true, force: true });
  }
}
