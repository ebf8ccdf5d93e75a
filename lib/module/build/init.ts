import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { compareText, truncate } from "../../encoding/text.ts";
import { isLocalSource, type ModuleCall, modulesManifest, parentKey } from "../files/calls.ts";

export interface InitOptions {
  runtime: string;
  module: string;
  /** Takes the place of .terraform. */
  data: string;
  signal: AbortSignal;
}

/** The last error, since the first is often only a preamble. */
function lastErrorIn(stderr: string): string {
  const last = stderr.split(/^\W*Error: /m).at(-1) ?? "";
  return truncate(
    last
      .replace(/[│╷╵]/g, "")
      .trim()
      .replace(/\s*\n\s*/, ": ")
      .replace(/\s+/g, " "),
    600,
  );
}

/** Parents first. What the module's own tests call has no parent, and is left out. */
function callsIn({ module, data }: InitOptions): ModuleCall[] {
  const file = join(data, "modules/modules.json");
  const records = existsSync(file) ? modulesManifest.parse(JSON.parse(readFileSync(file, "utf8"))).Modules : [];
  const calls = new Map<string, ModuleCall>();
  for (const { Key: key, Source, Version, Dir } of records.sort((a, b) => compareText(a.Key, b.Key))) {
    if (key !== "" && (parentKey(key) === "" || calls.has(parentKey(key))))
      calls.set(key, {
        key,
        source: Source,
        version: Version,
        directory: resolve(module, Dir),
        download: isLocalSource(Source) ? undefined : join(data, "modules", key),
      });
  }
  return [...calls.values()];
}

/** Runs a command with the user's own logins and mirrors. */
export async function runAsUser(options: InitOptions, command: string[], flags: string[]): Promise<void> {
  const { runtime, module, data, signal } = options;
  const inherited = Object.entries(process.env).filter(([name]) => !/^TF_(CLI_ARGS|WORKSPACE|LOG)/.test(name));
  const env = { ...Object.fromEntries(inherited), TF_DATA_DIR: data, TF_INPUT: "0", CHECKPOINT_DISABLE: "1" };
  const child = Bun.spawn([runtime, ...command, "-no-color", ...flags], {
    cwd: module,
    env,
    stdout: "ignore",
    stderr: "pipe",
    signal,
  });
  const [stderr, code] = await Promise.all([child.stderr.text(), child.exited]);
  if (signal.aborted) throw new Error("interrupted");
  if (code !== 0) throw new Error(`${command.join(" ")} failed: ${lastErrorIn(stderr)}`);
}

/** Runs get or init, and returns every module call that it found. */
export async function fetchDependencies(
  options: InitOptions,
  command: "get" | "init",
  flags: string[] = [],
): Promise<ModuleCall[]> {
  await runAsUser(options, [command], flags);
  return callsIn(options);
}
