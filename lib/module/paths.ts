import { readdirSync, realpathSync, statSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import { MODULE_FILE } from "../api/contract.ts";

export function isWithin(directory: string, path: string): boolean {
  return relative(directory, path).split(sep)[0] !== "..";
}

export function requireDirectory(path: string): void {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${path} is not a directory`);
}

/** Returns the directory's real path. */
export function requireModule(directory: string): string {
  requireDirectory(directory);
  if (!readdirSync(directory).some((name) => MODULE_FILE.test(name)))
    throw new Error(`${directory} has no .tf, .tf.json, .tofu or .tofu.json file`);
  return realpathSync(directory);
}

/** The absolute path of what --runtime names, or else of the first runtime on PATH. */
export function locateRuntime(wanted: string | undefined): string {
  const names = wanted ? [wanted.includes("/") ? resolve(wanted) : wanted] : ["tofu", "terraform"];
  const found = names.map((name) => Bun.which(name, { PATH: process.env.PATH })).find(Boolean);
  if (!found) throw new Error(`cannot find the program ${names.join(" or ")}; install it, or pass --runtime PATH`);
  return resolve(found);
}
