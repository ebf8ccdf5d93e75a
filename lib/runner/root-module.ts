import { chmodSync, cpSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { AUTO_VALUES_FILE, WORKSPACE_NAME, WORKSPACE_POINTER } from "../api/layout.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import { compareText } from "../encoding/text.ts";
import type { Block } from "../hcl/block.ts";
import type { Configuration } from "../hcl/load.ts";
import { blocksByName, isMarkedSensitive, namesSetIn, rootModuleError } from "../hcl/root.ts";
import type { RootFiles } from "../workspace/inputs/render.ts";
import { valuesIn } from "../workspace/inputs/render.ts";
import { sensitiveValues } from "../workspace/inputs/secrets.ts";
import type { RunContext } from "./context.ts";
import { isContractInput, readConfiguration, requireDeclared } from "./declared-variables.ts";
import { RunFailure } from "./failure.ts";
import { plainOutput } from "./sensitivity.ts";
import type { WorkPaths } from "./working-directory.ts";

/** The image is read-only, and a module may write beside its files. Paths keep their places, so path.module holds. */
function copyTree(from: string, to: string): void {
  rmSync(to, { recursive: true, force: true });
  // The runtime would offer to migrate such a state.
  cpSync(from, to, {
    recursive: true,
    dereference: true,
    filter: (path) => !/^terraform\.tfstate(\.d)?$/.test(basename(path)),
  });
  for (const name of ["", ...readdirSync(to, { recursive: true, encoding: "utf8" })])
    chmodSync(join(to, name), statSync(join(to, name)).mode | 0o200);
}

/** The runtimes read overrides and values in the order of their names, and the last one wins. */
function lastName(names: string[], suffix: string): string {
  return `${names.toSorted(compareText).findLast((name) => name > "zz") ?? "zz"}_captf${suffix}`;
}

/** CAPTF's values, for the variables that the module declares. An input that is null leaves the module's own value. */
function declaredValues(context: RunContext, { blocks, names }: Configuration, values: object): object {
  const variables = blocksByName(blocks, "variable");
  const set = names
    .filter((name) => AUTO_VALUES_FILE.test(name))
    .flatMap((name) => namesSetIn(context.module, name) ?? []);
  const yields = (name: string): boolean =>
    isContractInput(context, name) && (set.includes(name) || variables.get(name)?.attributes.has("default") === true);
  return Object.fromEntries(
    Object.entries(values).filter(([name, value]) => variables.has(name) && !(value === null && yields(name))),
  );
}

/** An output's value as JSON syntax has it. A root cannot refer to its own outputs, so the expression is repeated. */
function valueOfOutput(output: Block | undefined): unknown {
  const value = output?.attributes.get("value");
  if (!value) return null;
  if (!value.place.file.endsWith(".json")) return `\${(\n${value.source}\n)}`;
  const parsed = parseOrUndefined(value.source);
  return typeof parsed === "object" ? parsed : value.source;
}

function additions(outputs: Map<string, Block>): object {
  const probe = (name: string): string => {
    const output = outputs.get(name);
    return output && isMarkedSensitive(output) ? 'sensitive("")' : `local.captf_${name}`;
  };
  return {
    locals: {
      captf_health: valueOfOutput(outputs.get("health")),
      captf_exports: valueOfOutput(outputs.get("exports")),
    },
    output: plainOutput(probe, { layout: "root", health_declared: outputs.has("health") }),
  };
}

/** Selects the image's workspace, whose state file is a link to the one that the runner follows. */
function selectWorkspace({ host, stateFile }: RunContext, root: string, directory: string): Record<string, string> {
  const pointer = join(root, WORKSPACE_POINTER);
  const name = host.exists(pointer) ? host.read(pointer).toString().trim() : "default";
  if (name === "default") return {};
  if (!new RegExp(`^${WORKSPACE_NAME}$`).test(name))
    throw new RunFailure("image-layout", `/captf/root/${WORKSPACE_POINTER} does not hold the name of a workspace.`);
  rmSync(directory, { recursive: true, force: true });
  host.makeDirectory(join(directory, name));
  symlinkSync(stateFile, join(directory, name, "terraform.tfstate"));
  return { TF_WORKSPACE: name };
}

/** Copies a root module to where it can run, and adds CAPTF's backend and values. Returns the context to run it in. */
export async function prepareRootModule(context: RunContext, paths: WorkPaths, files: RootFiles): Promise<RunContext> {
  const { host, runtime, stateFile } = context;
  const configuration = await readConfiguration(context);
  const error = rootModuleError(configuration);
  if (error) throw new RunFailure("image-layout", error);
  requireDeclared(context, configuration, files);

  const [tree, workspaces] = [join(paths.work, "tree"), join(paths.work, "workspaces")];
  const cwd = join(tree, relative(paths.root, context.module));
  copyTree(paths.root, tree);
  const write = (suffix: string, content: object): void =>
    // An error quotes the line of the value that it is about, which must hold no other.
    host.write(join(cwd, lastName(configuration.names, suffix)), JSON.stringify(content, null, 1));
  const outputs = blocksByName(configuration.blocks, "output");
  const values = declaredValues(context, configuration, valuesIn(files));
  const secrets = Object.keys(sensitiveValues(files)).filter((name) => Object.hasOwn(values, name));
  const marked = (names: string[]): object | undefined =>
    names.length > 0 ? Object.fromEntries(names.map((name) => [name, { sensitive: true }])) : undefined;
  write(".auto.tfvars.json", values);
  write(".tf.json", additions(outputs));
  write("_override.tf.json", {
    // A backend in an override replaces a cloud block too.
    terraform: { backend: { local: { path: stateFile, workspace_dir: workspaces } } },
    variable: marked(secrets),
    output: marked([...outputs.keys()]),
  });
  return {
    ...context,
    runtime: { ...runtime, cwd, env: { ...runtime.env, ...selectWorkspace(context, paths.root, workspaces) } },
    writeValues: (changes) =>
      write(".auto.tfvars.json", declaredValues(context, configuration, { ...valuesIn(files), ...changes })),
    unmarkedOutputs: [...outputs].flatMap(([name, output]) => (isMarkedSensitive(output) ? [] : name)),
  };
}
