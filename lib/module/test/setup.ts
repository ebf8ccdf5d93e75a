import type { InputSources } from "../../kinds/adapter.ts";
import { adapterOfRole } from "../../kinds/index.ts";
import { contractInputs } from "../../kinds/inputs.ts";
import { UsageError } from "../../term/usage-error.ts";
import { MAX_INPUT_BYTES, renderInputs } from "../../workspace/inputs/render.ts";
import { locateRuntime, requireDirectory, requireModule } from "../paths.ts";
import { DEFAULT_BOOTSTRAP, sampleSourcesOf } from "../sample-objects.ts";
import type { TestSetup } from "./directory.ts";
import { readUserFile, readValueFile, readVariables, type VariableFlags } from "./values.ts";

export interface SetupFlags extends VariableFlags {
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

const MEMBERS: string[] = ["machine", "machinepool"];
const ONLY_FOR: [flag: keyof SetupFlags, roles: string[]][] = [
  ["exports", MEMBERS],
  ["bootstrap-data", MEMBERS],
  ["bootstrap-format", MEMBERS],
  ["failure-domain", MEMBERS],
  ["control-plane", ["machine"]],
  ["replicas", ["machinepool"]],
];

function checkFlags(flags: SetupFlags): void {
  for (const [flag, roles] of ONLY_FOR) {
    if (flags[flag] !== undefined && !roles.includes(flags.role))
      throw new UsageError(`--${flag} is only for the role ${roles.join(" or ")}`);
  }
  if (flags.role === "machine" && (flags["failure-domain"]?.length ?? 0) > 1)
    throw new UsageError("a machine takes one --failure-domain");
}

/** Reads and checks all that the user gave, before anything is written. */
export async function readTestSetup(
  given: string,
  flags: SetupFlags,
): Promise<{ setup: TestSetup; sources: InputSources }> {
  checkFlags(flags);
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
  const adapter = adapterOfRole(role);
  const { files, bytes } = renderInputs(adapter, contractInputs(adapter, sources), await readVariables(role, flags));
  if (bytes > MAX_INPUT_BYTES) throw new Error(`the inputs take ${bytes} bytes, and a Job takes ${MAX_INPUT_BYTES}`);
  return { setup: { version: 1, role, name, module, runtime: locateRuntime(flags.runtime), files }, sources };
}
