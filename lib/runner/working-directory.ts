import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join, relative } from "node:path";
import { MODULE_FILE } from "../api/contract.ts";
import { parseExact } from "../encoding/json.ts";
import { MAIN_FILE, type RootFiles, VALUES_FILE } from "../workspace/inputs/render.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import { BASELINES_FILE } from "../workspace/run/request.ts";
import { RunFailure } from "./failure.ts";
import { plainOutput } from "./sensitivity.ts";

export const DEPENDENCY_LOCK_FILE = ".terraform.lock.hcl";

export type WorkPaths = Pick<RunnerPaths, "module" | "runtime" | "providers" | "work">;

export interface WorkingDirectory {
  root: string;
  stateFile: string;
  /** Set when the image has a provider mirror. */
  cliConfig?: string;
}

function holds(test: () => boolean): boolean {
  try {
    return test();
  } catch {
    return false;
  }
}

export function checkModule({ module }: WorkPaths): void {
  if (!holds(() => readdirSync(module).some((name) => MODULE_FILE.test(name)))) {
    throw new RunFailure(
      "image-layout",
      "The image has no module: /captf/module needs a readable .tf, .tf.json, .tofu or .tofu.json file.",
    );
  }
}

export function checkRuntime({ runtime }: WorkPaths): void {
  const executable = (): boolean => {
    accessSync(runtime, constants.X_OK);
    return statSync(runtime).isFile();
  };
  if (!holds(executable)) {
    throw new RunFailure(
      "image-layout",
      "The image has no runtime: /captf/runtime must be an executable tofu or terraform, or a link to one.",
    );
  }
}

export function readRootFiles(config: string): RootFiles {
  const read = (name: string): string => readFileSync(join(config, name), "utf8");
  return { [MAIN_FILE]: read(MAIN_FILE), [VALUES_FILE]: read(VALUES_FILE) };
}

export function readBaselines(config: string): Record<string, unknown>[] {
  const file = join(config, BASELINES_FILE);
  return existsSync(file) ? (parseExact(readFileSync(file, "utf8")) as Record<string, unknown>[]) : [];
}

function writeRoot(root: string, module: string, files: RootFiles): void {
  const main = JSON.parse(files[MAIN_FILE]);
  // Only a relative source is a local module. It also keeps path.module the same from run to run.
  main.module.role.source = relative(root, module);
  main.output = { ...main.output, ...plainOutput() };
  writeFileSync(join(root, MAIN_FILE), JSON.stringify(main, null, 1));
  writeFileSync(join(root, VALUES_FILE), files[VALUES_FILE]);
  if (existsSync(join(module, DEPENDENCY_LOCK_FILE)))
    writeFileSync(join(root, DEPENDENCY_LOCK_FILE), readFileSync(join(module, DEPENDENCY_LOCK_FILE)));
}

export function workingDirectoryIn(work: string): WorkingDirectory {
  const root = join(work, "root");
  return { root, stateFile: join(root, "terraform.tfstate") };
}

/** Without files, as for a restore, the root has no module. */
export function writeWorkingDirectory(
  { work, module, providers }: WorkPaths,
  files: RootFiles | undefined,
): WorkingDirectory {
  const workspace = workingDirectoryIn(work);
  const { root } = workspace;
  mkdirSync(root, { recursive: true, mode: 0o700 });
  if (files) writeRoot(root, module, files);
  if (!existsSync(providers)) return workspace;
  const cliConfig = join(work, "mirror.tfrc");
  writeFileSync(
    cliConfig,
    `provider_installation {\n  filesystem_mirror {\n    path = ${JSON.stringify(providers)}\n  }\n}\n`,
  );
  return { ...workspace, cliConfig };
}
