import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { RuntimeName } from "../../api/contract.ts";
import { placeText } from "../../hcl/root.ts";
import { HOST_ARCHITECTURE } from "../../oci/manifest.ts";
import type { TarEntry } from "../../oci/tar.ts";
import { DEPENDENCY_LOCK_FILE } from "../../runner/working-directory.ts";
import { POD_PATHS } from "../../workspace/resources/pod-paths.ts";
import { layOutModule, type ModuleLayout } from "../files/layout.ts";
import { missingFiles } from "../files/missing.ts";
import type { LayoutFlags } from "../files/root.ts";
import { rootOptionsOf, writeRootTree } from "../files/root.ts";
import { isWithin } from "../paths.ts";
import { mirrorProviders } from "../provider-mirror.ts";
import { entriesOf } from "./files.ts";
import type { InitOptions } from "./init.ts";
import { fetchDependencies } from "./init.ts";
import { vendorModules } from "./vendor.ts";

export interface StageOptions extends LayoutFlags {
  architecture: string;
  module: string;
  runtime: string;
  runtimeName: RuntimeName;
  /** A local mirror, in place of the providers' registries. */
  providers?: string;
  /** The archive to be written, which may lie in the module. */
  file?: string;
  scratch: string;
  signal: AbortSignal;
  say: (line: string) => void;
}

export interface StagedFiles {
  /** The copy of the module, which init has run in. */
  initialized: InitOptions;
  module: TarEntry[];
  providers: TarEntry[][];
}

/** Unpacked, so that a Job links to them and unzips nothing. */
function stageProviders(installed: string, { module, architecture, say }: StageOptions): TarEntry[][] {
  if (!existsSync(installed)) return [];
  const locked = existsSync(join(module, DEPENDENCY_LOCK_FILE))
    ? readFileSync(join(module, DEPENDENCY_LOCK_FILE), "utf8")
    : "";
  const versions = [...new Bun.Glob("*/*/*/*").scanSync({ cwd: installed, onlyFiles: false })].sort();
  return versions.map((found) => {
    const [, namespace, type, version] = found.split("/");
    const pinned = locked.includes(`/${namespace}/${type}"`);
    say(`Provider ${namespace}/${type} ${version}${pinned ? "" : `, which no ${DEPENDENCY_LOCK_FILE} pins`}`);
    const target = join(POD_PATHS.providers, found, `linux_${architecture}`);
    return entriesOf(join(installed, found, `linux_${HOST_ARCHITECTURE}`), target);
  });
}

function mirrorFlags({ providers, architecture, scratch }: StageOptions): string[] {
  if (!providers) return [];
  const mirror = join(scratch, architecture, "mirror");
  mirrorProviders([providers], mirror, architecture);
  mkdirSync(mirror, { recursive: true });
  return [`-plugin-dir=${mirror}`];
}

function requireComplete(layout: ModuleLayout, runtime: RuntimeName): void {
  const [first, ...more] = missingFiles(layout, runtime);
  if (!first) return;
  const others = more.length > 0 ? ` Also see ${more.map(({ place }) => placeText(place)).join(", ")}.` : "";
  throw new Error(`${placeText(first.place)}: ${first.message}${others}`);
}

function reportLeftOut({ folders }: ModuleLayout, say: StageOptions["say"]): void {
  for (const { to, contents } of folders)
    for (const [path, { why, notable }] of contents.leftOut) if (notable) say(`Left out ${join(to, path)}: ${why}`);
}

/** Fetches the child modules and providers, and lays them out as the image will hold them. */
export async function stageFiles(options: StageOptions): Promise<StagedFiles> {
  const { module, runtime, runtimeName, architecture, include = [], file, scratch, signal, say } = options;
  const original = { runtime, signal, module, data: join(scratch, "fetched") };
  const root = rootOptionsOf(module, runtimeName, options);
  const place = root ? POD_PATHS.root : POD_PATHS.module;
  const tree = join(scratch, architecture, "image", place);
  const layout = layOutModule(module, await fetchDependencies(original, "get"), {
    include,
    root,
    own: [scratch, ...(file ? [file] : [])],
  });
  requireComplete(layout, runtimeName);
  reportLeftOut(layout, say);
  if (!root) vendorModules(layout, tree);
  const directory = root ? writeRootTree(layout, root, tree, options) : tree;
  const copy = { runtime, signal, module: directory, data: join(scratch, architecture, "installed") };
  // On the copy, init adds this platform's hashes to the lock file, and shows whether a Job would fetch a module.
  const calls = await fetchDependencies(copy, "init", ["-backend=false", ...mirrorFlags(options)]);
  const stray = calls.find((call) => call.download || !isWithin(tree, call.directory));
  if (stray)
    throw new Error(`cannot point module ${stray.key} at its copy; take its source out of your override files`);
  return {
    initialized: copy,
    module: entriesOf(tree, place),
    providers: stageProviders(join(copy.data, "providers"), options),
  };
}
