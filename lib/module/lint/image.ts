import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import type { RuntimeName } from "../../api/contract.ts";
import { IMAGE_LABEL } from "../../api/contract.ts";
import { CONTRACT } from "../../api/version.ts";
import { truncate } from "../../encoding/text.ts";
import { readCapacity } from "../../kinds/capacity.ts";
import { type Unpacked, unpackImage } from "../../oci/unpack.ts";
import { BIN_DIR, POD_PATHS } from "../../workspace/resources/pod-paths.ts";
import { OLDEST_MINOR } from "../runtimes.ts";
import { lintPackedFiles } from "./files.ts";
import { type LintFinding, lintFinding } from "./findings.ts";
import { lintDirectory } from "./rules.ts";

const MOUNTS = [POD_PATHS.work, POD_PATHS.config, BIN_DIR];

type KindOf = (path: string) => "directory" | "file" | undefined;

function runtimeIn(labels: Record<string, string>): RuntimeName | undefined {
  const name = labels[IMAGE_LABEL.runtime];
  return name === "tofu" || name === "terraform" ? name : undefined;
}

export function* labelFindings(labels: Record<string, string>, role: string): Iterable<LintFinding> {
  const runtime = runtimeIn(labels);
  const oldest = OLDEST_MINOR[runtime ?? "terraform"];
  const recent = (version: string): boolean => {
    const [, major, minor] = /^v?(\d+)\.(\d+)/.exec(version) ?? [];
    return Number(major) > 1 || (Number(major) === 1 && Number(minor) >= oldest);
  };
  const wanted: [label: string, expected: string, holds: (value: string) => boolean][] = [
    [IMAGE_LABEL.contract, CONTRACT, (value) => value === CONTRACT],
    [IMAGE_LABEL.role, role, (value) => value === role],
    [IMAGE_LABEL.runtime, "tofu or terraform", () => runtime !== undefined],
    [IMAGE_LABEL.runtimeVersion, `the runtime's version, 1.${oldest} or later`, recent],
  ];
  for (const [label, expected, holds] of wanted) {
    const value = labels[label];
    if (!value)
      yield lintFinding("label-missing", undefined, `The image has no label ${label}. Set it to ${expected}.`);
    else if (!holds(value))
      yield lintFinding(
        "label-invalid",
        undefined,
        `The label ${label} is ${truncate(value, 64)}, but must be ${expected}.`,
      );
  }
  const capacity = readCapacity(labels).found;
  if (capacity.reason === "CapacityLabelInvalid") yield lintFinding("label-invalid", undefined, capacity.message);
}

function* layoutFindings({ modes }: Unpacked, kindOf: KindOf): Iterable<LintFinding> {
  const { module, runtime, providers } = POD_PATHS;
  const under = (top: string): string[] => [...modes.keys()].filter((path) => path.startsWith(`${top}/`));
  const holdsFiles = (top: string): boolean => under(top).some((path) => kindOf(path) === "file");
  const runnable = kindOf(runtime) === "file" && ((modes.get(runtime) ?? 0) & 0o111) !== 0;
  if (!runnable)
    yield lintFinding(
      "image-runtime",
      { file: runtime },
      "This must be an executable tofu or terraform, or a link to one.",
    );
  if (kindOf(providers) === "file")
    yield lintFinding(
      "image-providers",
      { file: providers },
      "This must be a directory, as providers mirror writes it.",
    );
  for (const file of MOUNTS.filter(holdsFiles))
    yield lintFinding("image-path-hidden", { file }, "The Job mounts a volume here, which hides the image's files.");
  const needed = [posix.dirname(module), module, ...under(module), providers, ...under(providers)];
  const closed = [...needed, ...(runnable ? [runtime] : [])].find((path) => {
    const rights = kindOf(path) === "directory" || path === runtime ? 0o5 : 0o4;
    return ((modes.get(path) ?? rights) & rights) !== rights;
  });
  if (closed) {
    const message =
      "Some users cannot read or run this, and a Job runs as 65532 by default. Apply chmod -R a+rX to /captf.";
    yield lintFinding("image-permissions", { file: closed }, message);
  }
}

/** Nothing in the image is run. Without a runtime given, its module is read as the one in its label would. */
export async function lintImage(
  source: string,
  role: string,
  given: RuntimeName | undefined,
  signal: AbortSignal,
): Promise<LintFinding[]> {
  const root = mkdtempSync(join(tmpdir(), "captf-lint-"));
  try {
    const image = await unpackImage(source, root, { signal });
    const kindOf: KindOf = (path) => {
      const stat = image.modes.has(path) ? statSync(join(root, path)) : undefined;
      return stat && (stat.isDirectory() ? "directory" : "file");
    };
    const [module, runtime] = [join(root, POD_PATHS.module), given ?? runtimeIn(image.labels) ?? "tofu"];
    const inModule =
      kindOf(POD_PATHS.module) === "directory"
        ? [...lintDirectory(module, role, runtime), ...lintPackedFiles(module, runtime)]
        : [lintFinding("module-missing", { file: "" }, "The image has no such directory.")];
    return [
      ...labelFindings(image.labels, role),
      ...layoutFindings(image, kindOf),
      ...inModule.map((finding) => ({ ...finding, file: posix.join(POD_PATHS.module, finding.file ?? "") })),
    ];
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
