import { readdirSync, realpathSync, statSync } from "node:fs";
import { relative, sep } from "node:path";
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
