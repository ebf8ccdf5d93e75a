import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { RuntimeName } from "../../api/contract.ts";
import { MODULE_FILE } from "../../api/contract.ts";
import { compareText } from "../../encoding/text.ts";
import { UsageError } from "../../term/usage-error.ts";
import { parseImage } from "../../workspace/inputs/image.ts";
import type { LayoutFlags } from "../files/root.ts";
import { lintSourceFiles } from "./files.ts";
import type { LintFinding } from "./findings.ts";
import { lintDirectory } from "./rules.ts";

interface LintOptions extends LayoutFlags {
  role: string;
  runtime?: RuntimeName;
  strict: boolean;
}

export interface LintReport {
  target: string;
  role: string;
  passed: boolean;
  errors: number;
  warnings: number;
  findings: LintFinding[];
}

async function findingsIn(target: string, options: LintOptions, stop: () => AbortSignal): Promise<LintFinding[]> {
  const { role, runtime, layout, include = [] } = options;
  const stat = statSync(target, { throwIfNoEntry: false });
  if (stat?.isDirectory())
    return [
      ...lintDirectory(target, role, runtime ?? "tofu", layout),
      ...lintSourceFiles(target, runtime ?? "tofu", options),
    ].map((one) => ({
      ...one,
      file: join(target, one.file ?? ""),
    }));
  if (stat && MODULE_FILE.test(basename(target)))
    throw new Error(`a module is a directory; give ${dirname(target)} in place of ${target}`);
  if (include.length > 0) throw new UsageError("--include is for a directory, not for an image");
  if (options["build-context"]) throw new UsageError("--build-context is for a directory, not for an image");
  // A mistyped directory is a valid name on Docker Hub too.
  const { tag, digest } = parseImage(target);
  if (!stat && !tag && !digest)
    throw new Error(`${target} is not a directory, an archive, or an image with a tag or digest`);
  return (await import("./image.ts")).lintImage(target, options, stop());
}

/** `stop` is called only for an image, which leaves files to be removed. */
export async function lint(target: string, options: LintOptions, stop: () => AbortSignal): Promise<LintReport> {
  const findings = (await findingsIn(target, options, stop)).sort(
    (a, b) => compareText(a.file ?? "", b.file ?? "") || (a.line ?? 0) - (b.line ?? 0),
  );
  const errors = findings.filter(({ severity }) => severity === "error").length;
  const passed = (options.strict ? findings.length : errors) === 0;
  return { target, role: options.role, passed, errors, warnings: findings.length - errors, findings };
}
