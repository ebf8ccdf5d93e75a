import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ObjectKey } from "../../kube/resource.ts";
import type { Home } from "../home.ts";
import { isAlive, type Started, signal } from "../processes.ts";

const PROCESS_FILE = "process.json";

/** Stands for the container's `/`. */
export function podRoot(home: Home, { namespace, name }: ObjectKey): string {
  return home.path("pods", `${namespace}_${name}`);
}

export function podLog(home: Home, { namespace, name }: ObjectKey): string {
  return home.path("logs", "pods", `${namespace}_${name}.log`);
}

/** Replaces a file in one step, as the kubelet does, so that no reader sees half a token. */
export function placeFile(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(`${path}.new`, content);
  renameSync(`${path}.new`, path);
}

export function noteProcess(root: string, { pid, birth }: Started): void {
  placeFile(join(root, PROCESS_FILE), JSON.stringify({ pid, birth }));
}

/** Ends the runners of a node that was killed, and removes their files. */
export function killLeftovers(home: Home): void {
  for (const pod of existsSync(home.path("pods")) ? readdirSync(home.path("pods")) : []) {
    const file = home.path("pods", pod, PROCESS_FILE);
    if (!existsSync(file)) continue;
    const started: Started = JSON.parse(readFileSync(file, "utf8"));
    if (isAlive(started)) signal(-started.pid, "SIGKILL");
    rmSync(home.path("pods", pod), { recursive: true, force: true });
  }
}
