import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import type { RuntimeName } from "../../api/contract.ts";
import { localCalls } from "../files/calls.ts";
import { type Layout, layOut } from "../files/layout.ts";
import { missingFiles } from "../files/missing.ts";
import { type Finding, found } from "./findings.ts";

function findingsOf(layout: Layout, runtime: RuntimeName): Finding[] {
  return missingFiles(layout, runtime).map(({ place, message }) => found("file-missing", place, message));
}

/** What a build of this directory would lack. Only a build sees the children that are fetched. */
export function lintSourceFiles(directory: string, runtime: RuntimeName, include: string[]): Finding[] {
  const module = realpathSync(directory);
  return findingsOf(layOut(module, localCalls(module, runtime), { include, own: [] }), runtime);
}

/** What the module of an unpacked image lacks. Another builder may have put its files anywhere in /captf. */
export function lintPackedFiles(directory: string, runtime: RuntimeName): Finding[] {
  const module = realpathSync(directory);
  const folder = { from: dirname(module), to: "..", fetched: false, contents: { packed: [], leftOut: new Map() } };
  const children = localCalls(module, runtime).map(
    (call) => [call.key, { call, folder, directory: call.directory }] as const,
  );
  return findingsOf({ folders: [folder], top: { folder, directory: module }, children: new Map(children) }, runtime);
}
