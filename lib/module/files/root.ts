import { existsSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { RuntimeName } from "../../api/contract.ts";
import type { Layout } from "../../api/layout.ts";
import { AUTO_VALUES_FILE, ROOT_POINTER, WORKSPACE_POINTER } from "../../api/layout.ts";
import { attributesIn } from "../../hcl/block.ts";
import { loadConfiguration } from "../../hcl/load.ts";
import { blocksByName, isMarkedSensitive, namesSetIn, placeText, rootModuleError } from "../../hcl/root.ts";
import { UsageError } from "../../term/usage-error.ts";
import { vendorModules } from "../build/vendor.ts";
import { isWithin, requireDirectory } from "../paths.ts";
import { localCalls } from "./calls.ts";
import type { ModuleLayout } from "./layout.ts";
import { layOutModule, packedPath } from "./layout.ts";

/** What sets the root layout apart. */
export interface RootOptions {
  /** The directory that holds everything local that the root module uses. */
  context: string;
  runtime: RuntimeName;
}

/** The flags of build, lint and test that say which files an image has, and where. */
export interface LayoutFlags {
  layout?: Layout;
  "build-context"?: string;
  workspace?: string;
  /** Paths to pack that would be left out. */
  include?: string[];
}

/** The Git checkout. Without one, the module's parent, or the working directory if that is further up. */
function defaultContext(module: string): string {
  for (let at = module; at !== dirname(at); at = dirname(at)) if (existsSync(join(at, ".git"))) return at;
  const cwd = realpathSync(".");
  return isWithin(cwd, dirname(module)) ? cwd : dirname(module);
}

/** Undefined for the generated layout. Fails for a module that cannot be a root. */
export function rootOptionsOf(module: string, runtime: RuntimeName, flags: LayoutFlags): RootOptions | undefined {
  const given = flags["build-context"];
  if (flags.layout !== "root") {
    if (given || flags.workspace) throw new UsageError("--build-context and --workspace are for --layout root");
    return undefined;
  }
  if (given) requireDirectory(given);
  const context = given ? realpathSync(given) : defaultContext(module);
  if (!isWithin(context, module)) throw new UsageError(`the module is outside the build context ${context}`);
  const error = rootModuleError(loadConfiguration(module, runtime));
  if (error) throw new Error(error);
  return { context, runtime };
}

/** Another workspace's value would rename or replace resources, so it is never guessed. */
function requireNoWorkspaceUse({ top, children }: ModuleLayout, runtime: RuntimeName): void {
  for (const module of [top, ...children.values()]) {
    const use = loadConfiguration(module.directory, runtime)
      .blocks.filter(({ type }) => type !== "variable")
      .flatMap(attributesIn)
      .find(({ source }) => /\b(terraform|tofu)\.workspace\b/.test(source));
    if (use)
      throw new Error(
        `${join(packedPath(module), placeText(use.place))} reads the workspace's name; pass --workspace with what terraform workspace show prints`,
      );
  }
}

/** An image is no place for a secret, and only the variable's declaration shows that a value is one. */
function requireNoSecretValues({ top }: ModuleLayout, runtime: RuntimeName, include: string[]): void {
  const variables = blocksByName(loadConfiguration(top.directory, runtime).blocks, "variable");
  const included = include.map((path) => resolve(top.directory, path));
  for (const file of top.folder.contents.packed) {
    if (dirname(file) !== "." || !AUTO_VALUES_FILE.test(file) || included.includes(join(top.directory, file))) continue;
    const secret = namesSetIn(top.directory, file)?.find((name) => {
      const variable = variables.get(name);
      return variable && isMarkedSensitive(variable);
    });
    if (secret)
      throw new Error(
        `${file} sets the sensitive variable ${secret}; move that to a Secret in spec.variablesFrom, or pack it with --include ${file}`,
      );
  }
}

/** Writes what an image has in /captf/root, and returns the root module's directory there. */
export function writeRootTree(
  layout: ModuleLayout,
  { context, runtime }: RootOptions,
  target: string,
  { workspace, include = [] }: Pick<LayoutFlags, "workspace" | "include">,
): string {
  if (!workspace) requireNoWorkspaceUse(layout, runtime);
  requireNoSecretValues(layout, runtime, include);
  const path = relative(context, layout.top.directory) || ".";
  vendorModules(layout, join(target, path));
  writeFileSync(join(target, ROOT_POINTER), `${path}\n`);
  if (workspace) writeFileSync(join(target, WORKSPACE_POINTER), `${workspace}\n`);
  return join(target, path);
}

/** Writes the tree with only the local child modules. The run's own init fetches the remote ones. */
export function writeLocalRootTree(
  module: string,
  root: RootOptions,
  target: string,
  options: Pick<LayoutFlags, "workspace" | "include">,
): void {
  const selection = { include: options.include ?? [], own: [target], root };
  writeRootTree(layOutModule(module, localCalls(module, root.runtime), selection), root, target, options);
}
