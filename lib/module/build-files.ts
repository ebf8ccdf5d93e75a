import { chmodSync, copyFileSync, mkdirSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join, relative, sep } from "node:path";
import type { Entry } from "../oci/tar.ts";

/** State, plans, values and logins often lie beside a module, and all of them may hold secrets. */
const PRIVATE = [
  /^\.(git|terraform|terraform\.d|terragrunt-cache)$/,
  /\.tfstate($|\.)/,
  /\.(tf|tofu)vars($|\.)/,
  /(^|\.)tfplan$/,
  /^(\.env(rc|\..*)?|\.(terraform|tofu)rc|(terraform|tofu)\.rc|crash(\..*)?\.log)$/,
];

export const isPrivate = (name: string): boolean => PRIVATE.some((pattern) => pattern.test(name));

export function isWithin(directory: string, path: string): boolean {
  return relative(directory, path).split(sep)[0] !== "..";
}

/** Copies a directory, with each link replaced by what it points to. `takes` is given a path and where it leads. */
export function copyTree(
  from: string,
  to: string,
  takes: (path: string, real: string) => boolean = () => true,
  ancestors: string[] = [],
): void {
  const here = realpathSync(from);
  if (ancestors.includes(here)) throw new Error(`the link ${from} leads to a directory that holds it`);
  mkdirSync(to, { recursive: true });
  for (const name of readdirSync(from)) {
    const path = join(from, name);
    const found = statSync(path, { throwIfNoEntry: false });
    if (!takes(path, found ? realpathSync(path) : path)) continue;
    if (!found) throw new Error(`the link ${path} leads nowhere`);
    if (found.isDirectory()) copyTree(path, join(to, name), takes, [...ancestors, here]);
    else if (found.isFile()) {
      copyFileSync(path, join(to, name));
      // The copy of a read-only file may have to be edited.
      chmodSync(join(to, name), found.mode & 0o100 ? 0o755 : 0o644);
    }
  }
}

/** A directory of this machine, as the entries of a layer that has it at `target`. */
export function entriesOf(directory: string, target: string): Entry[] {
  return ["", ...readdirSync(directory, { recursive: true, encoding: "utf8" })].map((name) => {
    const [from, path] = [join(directory, name), join(target, name)];
    const found = statSync(from);
    return found.isDirectory() ? { path, directory: true } : { path, from, executable: (found.mode & 0o100) !== 0 };
  });
}
