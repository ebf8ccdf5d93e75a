import { chmodSync, copyFileSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { TarEntry } from "../../oci/tar.ts";
import type { FileSelection } from "../files/selection.ts";

/** Each link is replaced by what it points to. */
export function copyContents(from: string, { packed }: FileSelection, to: string): void {
  mkdirSync(to, { recursive: true });
  for (const path of packed) {
    const [source, target] = [join(from, path), join(to, path)];
    const found = statSync(source);
    mkdirSync(found.isDirectory() ? target : dirname(target), { recursive: true });
    if (found.isDirectory()) continue;
    copyFileSync(source, target);
    // The copy of a read-only file may have to be edited.
    chmodSync(target, found.mode & 0o100 ? 0o755 : 0o644);
  }
}

/** A directory of this machine, as the entries of a layer that has it at `target`. */
export function entriesOf(directory: string, target: string): TarEntry[] {
  return ["", ...readdirSync(directory, { recursive: true, encoding: "utf8" })].map((name) => {
    const [from, path] = [join(directory, name), join(target, name)];
    const found = statSync(from);
    return found.isDirectory() ? { path, directory: true } : { path, from, executable: (found.mode & 0o100) !== 0 };
  });
}
