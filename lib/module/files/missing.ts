import { existsSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import type { RuntimeName } from "../../api/contract.ts";
import type { SourceLocation } from "../../hcl/block.ts";
import { loadConfiguration } from "../../hcl/load.ts";
import { DEPENDENCY_LOCK_FILE } from "../../runner/working-directory.ts";
import { isWithin } from "../paths.ts";
import { type ModuleLayout, type PlacedModule, packedPath } from "./layout.ts";
import { type FileRead, fileReadsIn } from "./reads.ts";
import type { Omission } from "./selection.ts";

interface MissingFile {
  place: SourceLocation;
  message: string;
}

function omissionOf({ folder }: PlacedModule, path: string): [path: string, Omission] | undefined {
  const name = relative(folder.from, path);
  return folder.contents.leftOut.entries().find(([omitted]) => `${name}/`.startsWith(`${omitted}/`));
}

function leftOut(module: PlacedModule, path: string): string | undefined {
  const [omitted, omission] = omissionOf(module, path) ?? [];
  if (!omitted || !omission) return undefined;
  const [name, cause] = [packedPath(module, path), join(module.folder.to, omitted)];
  const subject = name === cause ? "" : `${cause} is left out: `;
  const advice = omission.includable ? ` To pack it, pass --include ${cause}.` : "";
  return `The image would lack ${name}, since ${subject}${omission.why}.${advice}`;
}

function lackOfFile(module: PlacedModule, path: string, required: boolean): string | undefined {
  const [name, exists] = [relative(module.directory, path), existsSync(path)];
  if (!exists) return required ? `The module reads ${name}, which does not exist.` : undefined;
  if (isWithin(module.folder.from, path)) return leftOut(module, path);
  return `The image would lack ${name}, since it is outside the module's folder. Move it in.`;
}

function matchesOf(directory: string, glob: string): string[] {
  const parts = glob.split("/");
  const fixed = parts.findIndex((part, index) => /[*?[{\\]/.test(part) || index === parts.length - 1);
  const cwd = join(directory, ...parts.slice(0, fixed));
  if (!existsSync(cwd) || !statSync(cwd).isDirectory()) return [];
  const names = new Bun.Glob(parts.slice(fixed).join("/")).scanSync({ cwd, dot: true, onlyFiles: false });
  return [...names].sort().map((name) => join(cwd, name));
}

function lackOf(module: PlacedModule, { kind, start, path }: FileRead): string | undefined {
  if (start === "root") {
    const name = join(path);
    const fails = kind === "required" && !name.startsWith("..");
    return fails ? `A Job's working directory has no ${name}. Start the path with path.module.` : undefined;
  }
  if (kind === "required" || kind === "optional")
    return lackOfFile(module, join(module.directory, path), kind === "required");
  const lacks = matchesOf(module.directory, path)
    .filter((match) => omissionOf(module, match)?.[1].includable !== false)
    .map((match) => lackOfFile(module, match, false));
  return kind === "all" || lacks.every(Boolean) ? lacks.find(Boolean) : undefined;
}

/** What the modules read and the image would lack. Files are named relative to the top module. */
export function missingFiles({ top, children }: ModuleLayout, runtime: RuntimeName): MissingFile[] {
  const modules = new Map([...children.values(), top].map((module) => [module.directory, module]));
  return [...modules.values()].flatMap((module) => {
    const { directory, folder } = module;
    const { names, read, blocks } = loadConfiguration(directory, runtime);
    const sources = [...read, ...names.filter((name) => module === top && name === DEPENDENCY_LOCK_FILE)];
    const lacks = [
      ...sources.map((file) => ({ place: { file, line: 1 }, message: leftOut(module, join(directory, file)) })),
      ...fileReadsIn(blocks).map((one) => ({ place: one.place, message: lackOf(module, one) })),
    ];
    const shown = folder.fetched ? packedPath(module) : relative(top.directory, directory);
    const distinct = new Map(lacks.map((lack) => [JSON.stringify(lack), lack]));
    return [...distinct.values()].flatMap(({ place, message }) =>
      message ? [{ place: { ...place, file: join(shown, place.file) }, message }] : [],
    );
  });
}
