import type { SourceLocation } from "../../hcl/block.ts";

type LintSeverity = "error" | "warning";

/** The IDs are stable. An error breaks the contract; a warning is a likely mistake. */
export const SEVERITIES = {
  "module-missing": "error",
  syntax: "error",
  "child-missing": "error",
  "child-argument": "error",
  "input-missing": "error",
  "input-type": "error",
  "input-nullable": "error",
  "name-reserved": "error",
  "name-unsettable": "warning",
  "output-missing": "error",
  "output-undeclared": "warning",
  "output-invalid": "error",
  "output-not-sensitive": "warning",
  backend: "error",
  "import-block": "error",
  "file-missing": "error",
  "tfvars-ignored": "warning",
  "tags-unused": "warning",
  "bootstrap-not-sensitive": "warning",
  "bootstrap-unmasked": "warning",
  "image-layout": "error",
  "image-runtime": "error",
  "image-providers": "error",
  "image-permissions": "warning",
  "image-path-hidden": "warning",
  "label-missing": "warning",
  "label-invalid": "error",
} as const satisfies Record<string, LintSeverity>;

export interface LintFinding extends Partial<SourceLocation> {
  id: keyof typeof SEVERITIES;
  severity: LintSeverity;
  message: string;
}

export function lintFinding(id: LintFinding["id"], place: SourceLocation | undefined, message: string): LintFinding {
  return { id, severity: SEVERITIES[id], ...place, message };
}
