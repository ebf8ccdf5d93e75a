import { realpathSync } from "node:fs";
import { relative } from "node:path";
import type { RuntimeName } from "../../api/contract.ts";
import { loadConfiguration } from "../../hcl/load.ts";
import type { ImageModule } from "../../runner/image-layout.ts";
import { localCalls } from "../files/calls.ts";
import { layOutModule, type ModuleLayout } from "../files/layout.ts";
import { missingFiles } from "../files/missing.ts";
import type { LayoutFlags } from "../files/root.ts";
import { rootOptionsOf } from "../files/root.ts";
import { type LintFinding, lintFinding } from "./findings.ts";

function findingsOf(layout: ModuleLayout, runtime: RuntimeName): LintFinding[] {
  return missingFiles(layout, runtime).map(({ place, message }) => lintFinding("file-missing", place, message));
}

/** What a build of this directory would lack. Only a build sees the children that are fetched. */
export function lintSourceFiles(directory: string, runtime: RuntimeName, flags: LayoutFlags): LintFinding[] {
  const module = realpathSync(directory);
  if (loadConfiguration(module, runtime).errors.length > 0) return [];
  const options = { include: flags.include ?? [], own: [], root: rootOptionsOf(module, runtime, flags) };
  return findingsOf(layOutModule(module, localCalls(module, runtime), options), runtime);
}

/** What the module of an unpacked image lacks. Another builder may have put its files anywhere in /captf, which is `top`. */
export function lintPackedFiles(top: string, { directory, layout }: ImageModule, runtime: RuntimeName): LintFinding[] {
  const [from, module] = [realpathSync(top), realpathSync(directory)];
  const folder = { from, to: relative(module, from), fetched: false, contents: { packed: [], leftOut: new Map() } };
  const children = localCalls(module, runtime).map(
    (call) => [call.key, { call, folder, directory: call.directory }] as const,
  );
  const root = layout === "root" ? { context: from, runtime } : undefined;
  return findingsOf(
    { folders: [folder], top: { folder, directory: module }, children: new Map(children), root },
    runtime,
  );
}
