import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { MODULE_FILE } from "../../api/contract.ts";
import { AUTO_VALUES_FILE } from "../../api/layout.ts";
import { compareText } from "../../encoding/text.ts";
import { DEPENDENCY_LOCK_FILE } from "../../runner/working-directory.ts";
import { isWithin } from "../paths.ts";
import { IgnoreFiles } from "./ignore-files.ts";
import type { PrivateKind } from "./names.ts";
import { isUnused, PRIVATE_KINDS, privateName } from "./names.ts";
import { privateContent } from "./private-content.ts";
import type { RootOptions } from "./root.ts";

export interface Omission {
  /** Completes "It is left out, since". */
  why: string;
  /** Whether --include would pack it. */
  includable: boolean;
  /** Whether its author may not expect it. */
  notable: boolean;
  /** Set for a folder that has to be searched all the same. */
  exceptions?: boolean;
}

/**
 * What of one folder goes into the image. Paths are relative to it, and a folder stands for what is not listed in it.
 */
export interface FileSelection {
  packed: string[];
  leftOut: Map<string, Omission>;
}

export interface SelectionOptions {
  /** Absolute paths that are packed on purpose. */
  include: string[];
  /** What the build itself writes. */
  own: string[];
  /** Set for the root layout, in which a module's files may be links to others in the build context. */
  root?: RootOptions;
  /** Set for a root module's own folder, whose files of values are a part of it. */
  values?: boolean;
  /** Takes only these names of the folder. */
  only?: string[];
}

interface Found {
  path: string;
  real: string;
  directory: boolean;
}

/** What teams share between root modules by links. */
const SHARED_FILE = /\.(tf|tofu)(\.json)?$|^\.terraform\.lock\.hcl$/;

const unusable = (why: string, notable: boolean): Omission => ({ why, includable: false, notable });
const withheld = (why: string): Omission => ({ why, includable: true, notable: true });

/** A link is judged by its own path and by that of its target. */
function privacyOf(folder: string, { path, real, directory }: Found, allowed?: PrivateKind): Omission | undefined {
  const names = (isWithin(folder, real) ? [path, real] : [path, join(folder, basename(real))]).flatMap((one) =>
    relative(folder, one)
      .split(sep)
      .map((name, index, all) => ({ name, directory: directory || index < all.length - 1 })),
  );
  const source = !directory && MODULE_FILE.test(basename(real));
  const kind =
    names.map(({ name, directory }) => privateName(name, directory)).find((one) => one && one !== allowed) ??
    (directory || source ? undefined : privateContent(real));
  return kind && withheld(`it looks like ${PRIVATE_KINDS[kind]}`);
}

/** A fetched package is taken as its author published it, so its ignore files do not count. */
export function selectFiles(folder: string, fetched: boolean, options: SelectionOptions): FileSelection {
  const { include, own, root, values, only } = options;
  const isValues = (path: string): boolean =>
    values === true && dirname(path) === folder && AUTO_VALUES_FILE.test(basename(path));
  const contents: FileSelection = { packed: [], leftOut: new Map() };
  const ignoreFiles = fetched ? undefined : new IgnoreFiles(folder);

  function ignoredOf({ path, real, directory }: Found): Omission | undefined {
    if (path === join(folder, DEPENDENCY_LOCK_FILE) || include.some((wanted) => isWithin(wanted, path)))
      return undefined;
    const ignored = [...new Set([path, real])]
      .filter((one) => one !== folder && isWithin(folder, one))
      .map((one) => ignoreFiles?.ignored(one, directory))
      .find(Boolean);
    if (!ignored) return undefined;
    const { file, exceptions } = ignored;
    return { why: `${relative(folder, file)} lists it`, includable: true, notable: isValues(path), exceptions };
  }

  function omissionOf(found: Found, ancestors: string[]): Omission | undefined {
    const { path, real } = found;
    const inside = isWithin(folder, real);
    const names = [basename(path), ...(inside ? relative(folder, real).split(sep) : [])];
    if (names.some(isUnused) || own.includes(real)) return unusable("it belongs to a tool", false);
    if (ancestors.includes(real)) return unusable("it is a link to a folder that holds it", true);
    // A link in a third party's package could otherwise copy any file of this machine into the image.
    if (fetched && !inside)
      throw new Error(`the fetched module ${basename(folder)} has a link that leaves it: ${relative(folder, path)}`);
    if (include.includes(path)) return undefined;
    // Only a link that was included leads to a parent outside the folder.
    const parent = ancestors.at(-1) ?? folder;
    const shared = root && !found.directory && isWithin(root.context, real) && SHARED_FILE.test(basename(real));
    const leaves = !inside && !isWithin(parent, real) && !shared;
    return (
      ignoredOf(found) ??
      (leaves
        ? withheld("it is a link out of the module's folder")
        : privacyOf(folder, found, isValues(path) ? "values" : undefined))
    );
  }

  function visit(path: string, ancestors: string[]): void {
    const name = relative(folder, path);
    const stat = existsSync(path) ? statSync(path) : undefined;
    if (!stat?.isDirectory() && !stat?.isFile())
      return void contents.leftOut.set(name, unusable("it leads to no file or folder", true));
    const found = { path, real: realpathSync(path), directory: stat.isDirectory() };
    const omission = omissionOf(found, ancestors);
    const holdsIncluded = omission?.includable && include.some((wanted) => isWithin(path, wanted));
    const searched = found.directory && (!omission || omission.exceptions || holdsIncluded);
    const before = contents.packed.length;
    if (!omission) contents.packed.push(name);
    if (searched && (!omission || isWithin(folder, found.real))) visitAll(path, [...ancestors, found.real]);
    if (omission && contents.packed.length === before) contents.leftOut.set(name, omission);
  }

  function visitAll(directory: string, ancestors: string[]): void {
    for (const name of readdirSync(directory).sort(compareText)) visit(join(directory, name), ancestors);
  }

  if (only) for (const name of only) visit(join(folder, name), [folder]);
  else visitAll(folder, [folder]);
  return contents;
}
