import { existsSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import type { RuntimeName } from "../../api/contract.ts";
import type { SourceLocation } from "../../hcl/block.ts";
import { loadConfiguration } from "../../hcl/load.ts";
import { DEPENDENCY_LOCK_FILE } from "../../runner/working-directory.ts";
import { isWithin } from "../paths.ts";
import { type ModuleLayout, type PlacedModule, packedPath } from "./layout.ts";
import { type FileRead, fileReadsIn, pathsOfRead } from "./reads.ts";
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

/** The module, with the folder that holds the path. Only a root module's files can come from another than its own. */
function folderHolding({ root, folders }: ModuleLayout, module: PlacedModule, path: string): PlacedModule | undefined {
  if (isWithin(module.folder.from, path)) return module;
  const holders = root ? folders.filter(({ from }) => isWithin(from, path)) : [];
  const [folder] = holders.sort((a, b) => b.from.length - a.from.length);
  return folder && { folder, directory: module.directory };
}

function lackOfFile(layout: ModuleLayout, module: PlacedModule, path: string, required: boolean): string | undefined {
  const [name, exists] = [relative(module.directory, path), existsSync(path)];
  if (!exists) return required ? `The module reads ${name}, which does not exist.` : undefined;
  const holder = folderHolding(layout, module, path);
  if (holder) return leftOut(holder, path);
  if (layout.root && isWithin(layout.root.context, path) && statSync(path).isDirectory()) return undefined;
  return `The image would lack ${name}, since it is outside the ${layout.root ? "build context" : "module's folder"}. Move it in.`;
}

function lackOf(layout: ModuleLayout, reader: PlacedModule, read: FileRead): string | undefined {
  const { kind, start, path } = read;
  if (start === "root" && !layout.root) {
    const name = join(path);
    const fails = kind === "required" && !name.startsWith("..");
    return fails ? `A Job's working directory has no ${name}. Start the path with path.module.` : undefined;
  }
  const module = start === "root" ? layout.top : reader;
  const lacks = pathsOfRead(module.directory, read)
    .filter(
      (match) => kind === "required" || kind === "optional" || omissionOf(module, match)?.[1].includable !== false,
    )
    .map((match) => lackOfFile(layout, module, match, kind === "required"));
  return kind === "all" || lacks.every(Boolean) ? lacks.find(Boolean) : undefined;
}

/** What the modules read and the image would lack. Files are named relative to the top module. */
export function missingFiles(layout: ModuleLayout, runtime: RuntimeName): MissingFile[] {
  const { top, children } = layout;
  const modules = new Map([...children.values(), top].map((module) => [module.directory, module]));
  return [...modules.values()].flatMap((module) => {
    const { directory, folder } = module;
    const { names, read, blocks } = loadConfiguration(directory, runtime);
    const sources = [...read, ...names.filter((name) => module === top && name === DEPENDENCY_LOCK_FILE)];
    const lacks = [
      ...sources.map((file) => ({ place: { file, line: 1 }, message: leftOut(module, join(directory, file)) })),
      ...fileReadsIn(blocks).map((one) => ({ place: one.place, message: lackOf(layout, module, one) })),
    ];
    const shown = folder.fetched ? packedPath(module) : relative(top.directory, directory);
    const distinct = new Map(lacks.map((lack) => [JSON.stringify(lack), lack]));
    return [...distinct.values()].flatMap(({ place, message }) =>
      message ? [{ place: { ...place, file: join(shown, place.file) }, message }] : [],
    );
  });
}
