import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import type { RuntimeName } from "../../api/contract.ts";
import { loadConfiguration } from "../../hcl/load.ts";

/** One `module` block, and where its files are. */
export interface ModuleCall {
  /** The names of the blocks that lead to it, with dots between them. */
  key: string;
  source: string;
  /** Set for a module from a registry. */
  version?: string;
  directory: string;
  /** Set for a module that was fetched: the top of its package. */
  download?: string;
}

/** The file modules.json, which init and get write. */
export const modulesManifest = z.object({
  Modules: z.array(z.object({ Key: z.string(), Source: z.string(), Version: z.string().optional(), Dir: z.string() })),
});

export type FetchedModule = z.infer<typeof modulesManifest>["Modules"][number];

export const parentKey = (key: string): string => key.split(".").slice(0, -1).join(".");

export const isLocalSource = (source: string): boolean => /^\.\.?(\/|$)/.test(source);

/** The calls that can be followed without a runtime, parents first. */
export function localCalls(module: string, runtime: RuntimeName, prefix = "", callers: string[] = []): ModuleCall[] {
  const trail = [...callers, module];
  return loadConfiguration(module, runtime).blocks.flatMap(({ type, labels, attributes }) => {
    const source = attributes.get("source")?.literal?.value;
    if (type !== "module" || typeof source !== "string" || !isLocalSource(source)) return [];
    if (!statSync(resolve(module, source), { throwIfNoEntry: false })?.isDirectory()) return [];
    const [key, directory] = [`${prefix}${labels[0]}`, realpathSync(resolve(module, source))];
    if (trail.includes(directory)) return [];
    return [{ key, source, directory }, ...localCalls(directory, runtime, `${key}.`, trail)];
  });
}
