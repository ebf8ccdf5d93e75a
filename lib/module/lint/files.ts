import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import type { RuntimeName } from "../../api/contract.ts";
import { localCalls } from "../files/calls.ts";
import { layOutModule, type ModuleLayout } from "../files/layout.ts";
import { missingFiles } from "../files/missing.ts";
import { type LintFinding, lintFinding } from "./findings.ts";

function findingsOf(layout: ModuleLayout, runtime: RuntimeName): LintFinding[] {
  return missingFiles(layout, runtime).map(({ place, message }) => lintFinding("file-missing", place, message));
}

/** What a build of this directory would lack. Only a build sees the children that are fetched. */
export function lintSourceFiles(directory: string, runtime: RuntimeName, include: string[]): LintFinding[] {
  const module = realpathSync(directory);
  return findingsOf(layOutModule(module, localCalls(module, runtime), { include, own: [] }), runtime);
}

/** What the module of an unpacked image lacks. Another builder may have put its files anywhere in /captf. */
export function lintPackedFiles(directory: string, runtime: RuntimeName): LintFinding[] {
  const module = realpathSync(directory);
  const folder = { from: dirname(module), to: "..", fetched: false, contents: { packed: [], leftOut: new Map() } };
  const children = localCalls(module, runtime).map(
    (call) => [call.key, { call, folder, directory: call.directory }] as const,
  );
  return findingsOf({ folders: [folder], top: { folder, directory: module }, children: new Map(children) }, runtime);
}
