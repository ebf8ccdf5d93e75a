import { join, relative } from "node:path";
import { MODULE_FILE } from "../api/contract.ts";
import { MAIN_FILE, type RootFiles, VALUES_FILE } from "../workspace/inputs/render.ts";
import type { RunnerPaths } from "../workspace/resources/pod-paths.ts";
import { RunFailure } from "./failure.ts";
import type { RunnerHost } from "./host.ts";
import { plainOutput } from "./sensitivity.ts";

export const DEPENDENCY_LOCK_FILE = ".terraform.lock.hcl";

const HEALTH_DECLARED = 'contains(keys(module.role), "health")';

export type WorkPaths = Pick<RunnerPaths, "module" | "root" | "runtime" | "providers" | "work">;

interface WorkingDirectory {
  root: string;
  stateFile: string;
  /** Set when the image has a provider mirror. */
  cliConfig?: string;
}

export function checkModule(host: RunnerHost, { module }: WorkPaths): void {
  if (!host.list(module).some((name) => MODULE_FILE.test(name))) {
    throw new RunFailure(
      "image-layout",
      "The image has no module: /captf/module needs a readable .tf, .tf.json, .tofu or .tofu.json file.",
    );
  }
}

export function checkRuntime(host: RunnerHost, { runtime }: WorkPaths): void {
  if (!host.isExecutable(runtime)) {
    throw new RunFailure(
      "image-layout",
      "The image has no runtime: /captf/runtime must be an executable tofu or terraform, or a link to one.",
    );
  }
}

/** An ephemeral output would fail every run, so it reads as null. A runtime that lacks the function has no such outputs. */
function extraOutput(name: string): [string, string] {
  const value = `merge({ "${name}" = null }, module.role)["${name}"]`;
  return [name, `\${try(ephemeralasnull(${value}), ${value})}`];
}

function writeRoot(host: RunnerHost, root: string, module: string, files: RootFiles, extraOutputs: string[]): void {
  const main = JSON.parse(files[MAIN_FILE]);
  // Only a relative source is a local module. It also keeps path.module the same from run to run.
  main.module.role.source = relative(root, module);
  main.output = {
    ...main.output,
    ...plainOutput((name) => `merge({ ${name} = null }, module.role).${name}`, {
      health_declared: `\${${HEALTH_DECLARED}}`,
      // Plans and approvals ignore this output, so choosing others changes neither.
      outputs: extraOutputs.length > 0 ? Object.fromEntries(extraOutputs.map(extraOutput)) : undefined,
    }),
  };
  host.write(join(root, MAIN_FILE), JSON.stringify(main, null, 1));
  host.write(join(root, VALUES_FILE), files[VALUES_FILE]);
  if (host.exists(join(module, DEPENDENCY_LOCK_FILE)))
    host.write(join(root, DEPENDENCY_LOCK_FILE), host.read(join(module, DEPENDENCY_LOCK_FILE)));
}

export function workingDirectoryIn(work: string): WorkingDirectory {
  const root = join(work, "root");
  return { root, stateFile: join(root, "terraform.tfstate") };
}

/** Without files, as for a restore or a root module, the root has no module. */
export function writeWorkingDirectory(
  host: RunnerHost,
  { work, module, providers }: WorkPaths,
  files: RootFiles | undefined,
  extraOutputs: string[] = [],
): WorkingDirectory {
  const directory = workingDirectoryIn(work);
  const { root } = directory;
  host.makeDirectory(root);
  if (files) writeRoot(host, root, module, files, extraOutputs);
  if (!host.exists(providers)) return directory;
  const cliConfig = join(work, "mirror.tfrc");
  host.write(
    cliConfig,
    `provider_installation {\n  filesystem_mirror {\n    path = ${JSON.stringify(providers)}\n  }\n}\n`,
  );
  return { ...directory, cliConfig };
}
