import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, join, normalize, relative, resolve } from "node:path";
import { UsageError } from "../../term/usage-error.ts";
import { isWithin } from "../paths.ts";
import { type ModuleCall, parentKey } from "./calls.ts";
import { type FileSelection, type SelectionOptions, selectFiles } from "./selection.ts";

/** A directory that is copied in one piece, so that the paths within it hold. */
interface SourceDirectory {
  from: string;
  /** Relative to the module's directory in the image. */
  to: string;
  fetched: boolean;
  contents: FileSelection;
}

export interface PlacedModule {
  folder: SourceDirectory;
  /** Where the module's files are on this machine. */
  directory: string;
}

/** Where a module and its children go in the image. */
export interface ModuleLayout {
  folders: SourceDirectory[];
  top: PlacedModule;
  /** By key, parents first. */
  children: Map<string, PlacedModule & { call: ModuleCall }>;
}

const VENDOR = "captf-vendor";

/** Relative to the module's directory in the image. */
export function packedPath({ folder, directory }: PlacedModule, path: string = directory): string {
  return join(folder.to, relative(folder.from, path));
}

/** `include` names paths as the image has them, so one of a child from elsewhere starts with captf-vendor. */
export function layOutModule(module: string, calls: ModuleCall[], { include, own }: SelectionOptions): ModuleLayout {
  const folders: SourceDirectory[] = [];
  const wanted = include.map((path) => normalize(isAbsolute(path) ? relative(module, path) : path));
  function addFolder(from: string, to: string, fetched: boolean): SourceDirectory {
    const inside = wanted.filter((path) => isWithin(to, path)).map((path) => resolve(from, relative(to, path)));
    const folder = { from, to, fetched, contents: selectFiles(from, fetched, { include: inside, own }) };
    folders.push(folder);
    return folder;
  }
  const top = { folder: addFolder(module, ".", false), directory: module };
  const children: ModuleLayout["children"] = new Map();
  for (const call of calls) {
    const { key, download } = call;
    const directory = realpathSync(call.directory);
    let { folder } = children.get(parentKey(key)) ?? top;
    if (download) folder = addFolder(realpathSync(download), join(VENDOR, key), true);
    else if (!isWithin(folder.from, directory)) {
      if (folder.fetched) throw new Error(`the source of module ${key} leaves the package that was fetched`);
      folder = addFolder(directory, join(VENDOR, key), false);
    }
    children.set(key, { call, folder, directory });
  }
  // Only a build knows which child modules are fetched, so paths under captf-vendor are not checked.
  const stray = wanted.find(
    (path) => !isWithin(VENDOR, path) && !(isWithin(module, join(module, path)) && existsSync(join(module, path))),
  );
  if (stray) throw new UsageError(`--include ${stray}: there is no such path in ${module}`);
  return { folders, top, children };
}
