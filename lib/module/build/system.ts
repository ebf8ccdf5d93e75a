import { existsSync } from "node:fs";
import { basename } from "node:path";
import { caRoots } from "../../oci/image.ts";
import { HOST_ARCHITECTURE } from "../../oci/manifest.ts";
import type { TarEntry } from "../../oci/tar.ts";
import type { DirectoryNode } from "../../oci/tree.ts";
import { resolveInTree } from "../../oci/tree.ts";
import { elfRequirements } from "./elf.ts";

/** Where Go programs look for CA certificates. */
const ROOT_FILES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** What the programs need and the base lacks. Paths go through the base's links, which a directory would replace. */
export function systemFiles(programs: string[], base: DirectoryNode, wanted = HOST_ARCHITECTURE): TarEntry[] {
  const has = (path: string): boolean => resolveInTree(base, path).node?.type === "file";
  const files: TarEntry[] = ROOT_FILES.some(has) ? [] : [caRoots()];
  for (const program of programs) {
    const { architecture = wanted, loader, libraries = [] } = elfRequirements(program) ?? {};
    const name = basename(program);
    if (architecture !== wanted) throw new Error(`${name} is for ${architecture}, not ${wanted}`);
    if (!loader || has(loader)) continue;
    if (libraries.length > 0)
      throw new Error(`${name} needs ${libraries.join(", ")}; pass a --base that has those and ${loader}`);
    const isHere = /^\/lib(64)?\/ld-[\w.-]+$/.test(loader) && existsSync(loader);
    if (!isHere || elfRequirements(loader)?.architecture !== wanted)
      throw new Error(`${name} needs the loader ${loader} for ${wanted}; pass a --base that has it`);
    files.push({ path: loader, from: loader, executable: true });
  }
  return files.map((file) => ({ ...file, path: resolveInTree(base, file.path).path }));
}
