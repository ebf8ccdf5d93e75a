import { loadConfiguration } from "../../hcl/load.ts";
import { placeText } from "../../hcl/root.ts";
import type { InputSources, KindAdapter } from "../../kinds/adapter.ts";
import { adapterOfRole } from "../../kinds/index.ts";
import { contractInputs } from "../../kinds/inputs.ts";
import { UsageError } from "../../term/usage-error.ts";
import { MAX_INPUT_BYTES, renderInputs } from "../../workspace/inputs/render.ts";
import type { LayoutFlags } from "../files/root.ts";
import { rootOptionsOf } from "../files/root.ts";
import { rolesWhere } from "../inputs.ts";
import { requireDirectory, requireModule } from "../paths.ts";
import { locateRuntime } from "../runtimes.ts";
import { DEFAULT_BOOTSTRAP, sampleSourcesOf } from "../sample-objects.ts";
import type { TestSetup } from "./directory.ts";
import { readUserFile, readValueFile, readVariables, type VariableFlags } from "./values.ts";

export interface SetupFlags extends VariableFlags, LayoutFlags {
  role: string;
  runtime?: string;
  providers?: string;
  name?: string;
  cluster?: string;
  "kubernetes-version"?: string;
  exports?: string;
  "bootstrap-data"?: string;
  "bootstrap-format"?: string;
  "failure-domain"?: string[];
  "control-plane"?: boolean;
  replicas?: number;
}

const hasInput =
  (...names: string[]) =>
  ({ inputs }: KindAdapter): boolean =>
    names.some((name) => name in inputs);

/** The flags that stand in for an input which only some kinds have. */
const ONLY_FOR: [flag: keyof SetupFlags, applies: (adapter: KindAdapter) => boolean][] = [
  ["exports", ({ member }) => member],
  ["bootstrap-data", hasInput("bootstrap_data")],
  ["bootstrap-format", hasInput("bootstrap_format")],
  ["failure-domain", hasInput("failure_domain", "failure_domains")],
  ["control-plane", hasInput("control_plane")],
  ["replicas", hasInput("replicas")],
];

function checkFlags(adapter: KindAdapter, flags: SetupFlags): void {
  for (const [flag, applies] of ONLY_FOR) {
    if (flags[flag] !== undefined && !applies(adapter))
      throw new UsageError(`--${flag} is only for the role ${rolesWhere(applies)}`);
  }
  if (hasInput("failure_domain")(adapter) && (flags["failure-domain"]?.length ?? 0) > 1)
    throw new UsageError(`a ${adapter.role} takes one --failure-domain`);
}

function rootSetup(module: string, runtime: string, flags: SetupFlags): TestSetup["root"] {
  const { layout, workspace, include } = flags;
  if (include && layout !== "root") throw new UsageError("--include is for --layout root");
  const env = { ...process.env, CHECKPOINT_DISABLE: "1" };
  const tofu = layout === "root" && Bun.spawnSync([runtime, "version"], { env }).stdout.includes("OpenTofu");
  const root = rootOptionsOf(module, tofu ? "tofu" : "terraform", flags);
  if (!root) return undefined;
  const adopting = loadConfiguration(module, root.runtime).blocks.find(({ type }) => type === "import");
  if (adopting)
    throw new Error(
      `${placeText(adopting.place)}: a test would import this existing resource and then destroy it; test a copy without import blocks`,
    );
  return { ...root, workspace, include };
}

/** Reads and checks all that the user gave, before anything is written. */
export async function readTestSetup(
  given: string,
  flags: SetupFlags,
): Promise<{ setup: TestSetup; sources: InputSources }> {
  const adapter = adapterOfRole(flags.role);
  checkFlags(adapter, flags);
  const { role, exports, "bootstrap-data": bootstrap } = flags;
  const module = requireModule(given);
  if (flags.providers) requireDirectory(flags.providers);
  // A name of its own keeps a test from colliding with real objects and with other tests.
  const name = flags.name || `captf-test-${crypto.randomUUID().slice(0, 6)}`;
  const sources = sampleSourcesOf({
    name,
    clusterName: flags.cluster || name,
    kubernetesVersion: flags["kubernetes-version"],
    controlPlane: flags["control-plane"],
    replicas: flags.replicas,
    failureDomains: flags["failure-domain"],
    exports: exports && (await readValueFile(exports)),
    bootstrap: {
      data: bootstrap ? readUserFile(bootstrap).toString("base64") : DEFAULT_BOOTSTRAP.data,
      format: flags["bootstrap-format"] || DEFAULT_BOOTSTRAP.format,
    },
  });
  const { files, bytes } = renderInputs(adapter, contractInputs(adapter, sources), await readVariables(role, flags));
  if (bytes > MAX_INPUT_BYTES) throw new Error(`the inputs take ${bytes} bytes, and a Job takes ${MAX_INPUT_BYTES}`);
  const runtime = locateRuntime(flags.runtime);
  return {
    setup: { version: 1, role, name, module, runtime, files, root: rootSetup(module, runtime, flags) },
    sources,
  };
}
