import { realpathSync, writeFileSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { canonical } from "../core/json.ts";
import { copyTree, isPrivate, isWithin } from "./build-files.ts";
import { type Call, parentKey, type Setting } from "./build-init.ts";
import { dropVersion } from "./build-versions.ts";

/** A directory that is copied whole, so that the paths within it hold. */
interface Package {
  from: string;
  to: string;
  fetched: boolean;
}

interface Place {
  home: Package;
  /** Where the module's copy is. */
  directory: string;
}

const VENDOR = "captf-vendor";
/** Overrides apply in the order of their names, and this one has to be the last. */
const OVERRIDE = "zz_captf_override.tf.json";

export const isLocal = ({ source }: Call): boolean => /^\.\.?(\/|$)/.test(source);

function relativeSource(from: string, to: string): string {
  const path = relative(from, to);
  return path.startsWith("../") ? path : `./${path}`;
}

/** A link in a stranger's package could otherwise carry any file of this machine into the image. */
function copyPackage({ from, to, fetched }: Package, leaveOut: (path: string) => boolean): void {
  copyTree(from, to, (path, real) => {
    if (isPrivate(basename(path)) || isPrivate(basename(real)) || leaveOut(real)) return false;
    if (fetched && !isWithin(from, real))
      throw new Error(`the fetched module ${basename(to)} has a link that leaves it: ${relative(from, path)}`);
    return true;
  });
}

/**
 * Copies the module to `target`, and into it every child that lies elsewhere. An override file points each call
 * at its copy.
 */
export function vendor(
  { module, data }: Setting,
  calls: Call[],
  target: string,
  leaveOut: (path: string) => boolean,
): void {
  const top: Place = { home: { from: module, to: target, fetched: false }, directory: target };
  copyPackage(top.home, leaveOut);
  const places = new Map<string, Place>();
  const overrides = new Map<string, Record<string, object>>();
  for (const call of calls) {
    const { key, source, version } = call;
    const parent = places.get(parentKey(key)) ?? top;
    const [real, fetched] = [realpathSync(call.directory), !isLocal(call)];
    let { home } = parent;
    if (fetched || !isWithin(home.from, real)) {
      if (home.fetched && !fetched) throw new Error(`the source of module ${key} leaves the package that was fetched`);
      home = {
        from: fetched ? realpathSync(join(data, "modules", key)) : real,
        to: join(target, VENDOR, key),
        fetched,
      };
      copyPackage(home, leaveOut);
    }
    const directory = join(home.to, relative(home.from, real));
    places.set(key, { home, directory });
    if (!fetched && resolve(parent.directory, source) === directory) continue;
    const name = key.split(".").at(-1) ?? "";
    if (version) dropVersion(parent.directory, name);
    const override = { [name]: { source: relativeSource(parent.directory, directory) } };
    overrides.set(parent.directory, { ...overrides.get(parent.directory), ...override });
  }
  for (const [directory, module] of overrides) writeFileSync(join(directory, OVERRIDE), `${canonical({ module })}\n`);
}
