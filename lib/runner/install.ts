import { chmodSync, copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { LOADER } from "../workspace/resources/pod-paths.ts";

/** The shared libraries that this process has loaded. The binary needs no others. */
function loadedLibraries(): string[] {
  const mapped = readFileSync("/proc/self/maps", "utf8").matchAll(/ (\/\S+\.so(?:\.\d+)*)$/gm);
  return [...new Set([...mapped].flatMap(([, path]) => path ?? []))];
}

/** Copies this binary with its loader and libc, so that it runs in a module image that has neither. */
export function installRunner(directory: string): void {
  const libraries = loadedLibraries();
  const isLoader = (path: string): boolean => basename(path).startsWith("ld-");
  if (!libraries.some(isLoader)) throw new Error("cannot find the ELF loader that this program was started with");
  for (const path of libraries) {
    writeFileSync(join(directory, isLoader(path) ? LOADER : basename(path)), readFileSync(path), { mode: 0o755 });
  }
  copyFileSync(process.execPath, join(directory, "captf"));
  chmodSync(join(directory, "captf"), 0o755);
}
