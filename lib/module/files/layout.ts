import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, normalize, relative, resolve } from "node:path";
import { loadConfiguration } from "../../hcl/load.ts";
import { UsageError } from "../../term/usage-error.ts";
import { isWithin } from "../paths.ts";
import { type ModuleCall, parentKey } from "./calls.ts";
import { fileReadsIn, pathsOfRead } from "./reads.ts";
import type { RootOptions } from "./root.ts";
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
  /** Set for the root layout, in which local files keep their places around the module. */
  root?: RootOptions;
}

/** A root module's copies lie where a workstation has them, so that their path.module is the same. */
const VENDOR = { generated: "captf-vendor", root: ".terraform/modules" };

/** Relative to the module's directory in the image. */
export function packedPath({ folder, directory }: PlacedModule, path: string = directory): string {
  return join(folder.to, relative(folder.from, path));
}

/** The files that a root module and its local children read from elsewhere in the build context. */
function filesAround({ folders, top, children }: ModuleLayout, { context, runtime }: RootOptions): string[] {
  const local = [top, ...children.values()].filter(({ folder }) => !folder.fetched);
  const read = local.flatMap(({ directory }) =>
    fileReadsIn(loadConfiguration(directory, runtime).blocks).flatMap((one) =>
      pathsOfRead(one.start === "root" ? top.directory : directory, one),
    ),
  );
  return [...new Set(read)].filter(
    (path) =>
      isWithin(context, path) &&
      !folders.some(({ from }) => isWithin(from, path)) &&
      statSync(path, { throwIfNoEntry: false })?.isFile(),
  );
}

/** `include` names paths as the image has them, relative to the module. */
export function layOutModule(
  module: string,
  calls: ModuleCall[],
  { include, own, root }: SelectionOptions,
): ModuleLayout {
  const folders: SourceDirectory[] = [];
  const vendor = VENDOR[root ? "root" : "generated"];
  const wanted = include.map((path) => normalize(isAbsolute(path) ? relative(module, path) : path));
  function addFolder(from: string, to: string, fetched: boolean, only?: string[]): SourceDirectory {
    const inside = wanted
      .filter((path) => isWithin(join(module, to), join(module, path)))
      .map((path) => resolve(from, relative(join(module, to), join(module, path))));
    const options = { include: inside, own, root, only, values: root && from === module };
    const folder = { from, to, fetched, contents: selectFiles(from, fetched, options) };
    folders.push(folder);
    return folder;
  }
  function addLocal(key: string, directory: string): SourceDirectory {
    if (!root) return addFolder(directory, join(vendor, key), false);
    if (!isWithin(root.context, directory))
      throw new Error(
        `module ${key} is in ${directory}, outside the build context ${root.context}; move it in, or pass a --build-context that holds it`,
      );
    return folders.find(({ from }) => from === directory) ?? addFolder(directory, relative(module, directory), false);
  }
  const top = { folder: addFolder(module, ".", false), directory: module };
  const children: ModuleLayout["children"] = new Map();
  for (const call of calls) {
    const { key, download } = call;
    const directory = realpathSync(call.directory);
    let { folder } = children.get(parentKey(key)) ?? top;
    if (download) folder = addFolder(realpathSync(download), join(vendor, key), true);
    else if (!isWithin(folder.from, directory)) {
      if (folder.fetched) throw new Error(`the source of module ${key} leaves the package that was fetched`);
      folder = addLocal(key, directory);
    }
    children.set(key, { call, folder, directory });
  }
  const layout = { folders, top, children, root };
  for (const [directory, files] of Map.groupBy(root ? filesAround(layout, root) : [], (file) => dirname(file)))
    addFolder(
      directory,
      relative(module, directory),
      false,
      files.map((file) => basename(file)),
    );
  // Only a build knows which child modules are fetched, so the paths of their copies are not checked.
  const bounds = root?.context ?? module;
  const stray = wanted.find(
    (path) => !isWithin(vendor, path) && !(isWithin(bounds, join(module, path)) && existsSync(join(module, path))),
  );
  if (stray) throw new UsageError(`--include ${stray}: there is no such path in ${module}`);
  return layout;
}
