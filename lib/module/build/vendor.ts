import { writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { canonicalJson } from "../../encoding/json.ts";
import { parentKey } from "../files/calls.ts";
import { type ModuleLayout, packedPath } from "../files/layout.ts";
import { copyContents } from "./files.ts";
import { dropVersion } from "./versions.ts";

/** Overrides apply in the order of their names, and this one has to be the last. */
const OVERRIDE = "zz_captf_override.tf.json";

function relativeSource(from: string, to: string): string {
  const path = relative(from, to);
  return path.startsWith("../") ? path : `./${path}`;
}

/**
 * Copies the module to `target`, and into it every child that lies elsewhere. An override file points each call
 * at its copy.
 */
export function vendorModules({ folders, top, children }: ModuleLayout, target: string): void {
  for (const { from, to, contents } of folders) copyContents(from, contents, join(target, to));
  const overrides = new Map<string, Record<string, object>>();
  for (const child of children.values()) {
    const { key, source, version, download } = child.call;
    const parent = join(target, packedPath(children.get(parentKey(key)) ?? top));
    const directory = join(target, packedPath(child));
    if (!download && resolve(parent, source) === resolve(directory)) continue;
    const name = key.split(".").at(-1) ?? "";
    if (version) dropVersion(parent, name);
    overrides.set(parent, { ...overrides.get(parent), [name]: { source: relativeSource(parent, directory) } });
  }
  for (const [directory, module] of overrides)
    writeFileSync(join(directory, OVERRIDE), `${canonicalJson({ module })}\n`);
}
