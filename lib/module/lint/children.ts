import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import type { RuntimeName } from "../../api/contract.ts";
import { META_ARGUMENTS } from "../../api/contract.ts";
import { closestName } from "../../encoding/closest.ts";
import { parseOrUndefined } from "../../encoding/json.ts";
import type { Block, Body, SourceLocation } from "../../hcl/block.ts";
import type { Configuration } from "../../hcl/load.ts";
import { loadConfiguration } from "../../hcl/load.ts";
import { blocksByName } from "../../hcl/root.ts";
import type { FetchedModule } from "../files/calls.ts";
import { isLocalSource, modulesManifest } from "../files/calls.ts";
import type { LintFinding } from "./findings.ts";
import { lintFinding } from "./findings.ts";

/** A module with the children that are on disk. Files are named relative to the top module. */
export interface ModuleTree extends Configuration {
  calls: Map<Block, ModuleTree>;
}

/** Where an earlier init or get has put the children that it fetched. */
function fetchedModules(top: string): FetchedModule[] {
  const file = join(top, ".terraform/modules/modules.json");
  return existsSync(file)
    ? (modulesManifest.safeParse(parseOrUndefined(readFileSync(file, "utf8"))).data?.Modules ?? [])
    : [];
}

function located<T extends Body>(body: T, move: <P extends { place: SourceLocation }>(part: P) => P): T {
  const attributes = new Map([...body.attributes].map(([name, attribute]) => [name, move(attribute)]));
  return { ...body, attributes, blocks: body.blocks.map((block) => located(move(block), move)) };
}

function* argumentFindings(
  { labels: [call], attributes, place }: Block,
  { blocks }: ModuleTree,
): Iterable<LintFinding> {
  const variables = blocksByName(blocks, "variable");
  for (const [name, argument] of attributes) {
    if (variables.has(name) || META_ARGUMENTS.includes(name) || name === "ignore_nested_deprecations") continue;
    const closest = closestName(name, variables.keys());
    yield lintFinding(
      "child-argument",
      argument.place,
      `The module ${call} has no variable ${name}.${closest ? ` The closest is ${closest}.` : ""}`,
    );
  }
  for (const [name, variable] of variables)
    if (!variable.attributes.has("default") && !attributes.has(name))
      yield lintFinding("child-argument", place, `The module ${call} needs the argument ${name}.`);
}

/** Reads each directory once. The findings are what keeps the runtime from loading the tree. */
export function loadModuleTree(
  directory: string,
  runtime: RuntimeName,
): { top: ModuleTree; all: ModuleTree[]; findings: LintFinding[] } {
  const top = realpathSync(directory);
  const fetched = fetchedModules(top);
  const loaded = new Map<string, ModuleTree>();
  const findings: LintFinding[] = [];

  function childAt(parent: string, key: string, { labels, attributes }: Block): string | undefined {
    const source = attributes.get("source");
    const text = source?.literal?.value;
    if (typeof text !== "string") return undefined;
    const local = isLocalSource(text);
    // A source without a host is recorded with that of the default registry.
    const copy = fetched.find(({ Key, Source }) => Key === key && Source.endsWith(text));
    const version = attributes.get("version")?.literal?.value;
    const outdated =
      typeof version === "string" && copy?.Version !== version.replace(/^=\s*/, "") && /^[=\s\d.]+$/.test(version);
    const path = local ? resolve(parent, text) : copy && !outdated && resolve(top, copy.Dir);
    if (path && statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(path);
    if (local)
      findings.push(
        lintFinding("child-missing", source?.place, `The source of module ${labels[0]}, ${text}, is not a directory.`),
      );
    return undefined;
  }

  function load(folder: string, prefix: string, callers: string[]): ModuleTree {
    const configuration = loadConfiguration(folder, runtime);
    const move = <P extends { place: SourceLocation }>(part: P): P => ({
      ...part,
      place: { ...part.place, file: join(relative(top, folder), part.place.file) },
    });
    const blocks = configuration.blocks.map((block) => located(move(block), move));
    const tree: ModuleTree = { ...configuration, blocks, calls: new Map() };
    loaded.set(folder, tree);
    for (const error of tree.errors) findings.push(lintFinding("syntax", move(error).place, error.message));
    for (const block of blocks.filter(({ type }) => type === "module")) {
      const [key, trail] = [`${prefix}${block.labels[0]}`, [...callers, folder]];
      const path = childAt(folder, key, block);
      if (path && trail.includes(path))
        findings.push(
          lintFinding("child-missing", block.place, `The module ${block.labels[0]} would call itself without end.`),
        );
      else if (path) {
        const child = loaded.get(path) ?? load(path, `${key}.`, trail);
        if (child.errors.length > 0) continue;
        tree.calls.set(block, child);
        findings.push(...argumentFindings(block, child));
      }
    }
    return tree;
  }

  return { top: load(top, "", []), all: [...loaded.values()], findings };
}
