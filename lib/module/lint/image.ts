import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, posix, relative } from "node:path";
import type { RuntimeName } from "../../api/contract.ts";
import { IMAGE_LABEL } from "../../api/contract.ts";
import type { Layout } from "../../api/layout.ts";
import { CONTRACT } from "../../api/version.ts";
import { truncate } from "../../encoding/text.ts";
import { readCapacity } from "../../kinds/capacity.ts";
import { type Unpacked, unpackImage } from "../../oci/unpack.ts";
import { RunFailure } from "../../runner/failure.ts";
import { LOCAL_HOST } from "../../runner/host.ts";
import type { ImageModule } from "../../runner/image-layout.ts";
import { moduleInImage } from "../../runner/image-layout.ts";
import { MAX_SCHEMA_BYTES, parseVariablesSchema } from "../../workspace/inputs/schema.ts";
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
  if (IMAGE_LABEL.variablesSchema in labels && !parseVariablesSchema(labels[IMAGE_LABEL.variablesSchema]))
    yield lintFinding(
      "label-invalid",
      undefined,
      `The label ${IMAGE_LABEL.variablesSchema} must be the JSON Schema of an object, in at most ${MAX_SCHEMA_BYTES} bytes.`,
    );
  const capacity = readCapacity(labels).found;
  if (capacity.reason === "CapacityLabelInvalid") yield lintFinding("label-invalid", undefined, capacity.message);
}

function* layoutFindings({ modes }: Unpacked, kindOf: KindOf, layout: Layout): Iterable<LintFinding> {
  const { runtime, providers } = POD_PATHS;
  const module = layout === "root" ? POD_PATHS.root : POD_PATHS.module;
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

/** Finds the module in the same way as a Job. */
function findModule(root: string): ImageModule | LintFinding {
  try {
    return moduleInImage(LOCAL_HOST, { module: join(root, POD_PATHS.module), root: join(root, POD_PATHS.root) });
  } catch (error) {
    if (!(error instanceof RunFailure)) throw error;
    return lintFinding("image-layout", { file: POD_PATHS.root }, error.message);
  }
}

function* layoutMismatches(
  found: Layout,
  labels: Record<string, string>,
  wanted: Layout = found,
): Iterable<LintFinding> {
  if (wanted !== found)
    yield lintFinding("image-layout", undefined, `The image has the ${found} layout, not the ${wanted} layout.`);
  const label = labels[IMAGE_LABEL.layout];
  if ((label ?? "generated") !== found)
    yield lintFinding(
      label ? "label-invalid" : "label-missing",
      undefined,
      `Set the label ${IMAGE_LABEL.layout} to ${found}, which is the layout of the image's files.`,
    );
}

/** Nothing in the image is run. Without a runtime given, its module is read as the one in its label would. */
export async function lintImage(
  source: string,
  options: { role: string; runtime?: RuntimeName; layout?: Layout },
  signal: AbortSignal,
): Promise<LintFinding[]> {
  const root = mkdtempSync(join(tmpdir(), "captf-lint-"));
  try {
    const image = await unpackImage(source, root, { signal });
    const kindOf: KindOf = (path) => {
      const stat = image.modes.has(path) ? statSync(join(root, path)) : undefined;
      return stat && (stat.isDirectory() ? "directory" : "file");
    };
    const { role, runtime = runtimeIn(image.labels) ?? "tofu" } = options;
    const found = findModule(root);
    if ("id" in found) return [found];
    const { layout, directory } = found;
    const path = posix.join("/", relative(root, directory));
    const inModule =
      kindOf(path) === "directory"
        ? [
            ...lintDirectory(directory, role, runtime, layout),
            ...lintPackedFiles(join(root, posix.dirname(POD_PATHS.module)), found, runtime),
          ]
        : [lintFinding("module-missing", { file: "" }, "The image has no such directory.")];
    return [
      ...labelFindings(image.labels, role),
      ...layoutMismatches(layout, image.labels, options.layout),
      ...layoutFindings(image, kindOf, layout),
      ...inModule.map((finding) => ({ ...finding, file: posix.join(path, finding.file ?? "") })),
    ];
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
