import { readdirSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { MODULE_FILE, type RoleName } from "../../api/contract.ts";
import { MAX_INPUT_BYTES, render } from "../../core/inputs.ts";
import type { InputSources } from "../../core/roles/role.ts";
import { UsageError } from "../../core/usage.ts";
import { DEFAULT_BOOTSTRAP, roleNamed, sourcesOf } from "../subject.ts";
import type { Setup } from "./folder.ts";
import { readGiven, readValue, readVariables, type VariableFlags } from "./values.ts";

export interface SetupFlags extends VariableFlags {
  role: RoleName;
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

const MEMBERS: RoleName[] = ["machine", "machinepool"];
const ONLY_FOR: [flag: keyof SetupFlags, roles: RoleName[]][] = [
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

function directory(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${path} is not a directory`);
  return realpathSync(path);
}

function findRuntime(given: string | undefined): string {
  const names = given ? [given] : ["tofu", "terraform"];
  const found = names.map((name) => Bun.which(name, { PATH: process.env.PATH })).find(Boolean);
  if (!found) throw new Error(`cannot find ${names.join(" or ")}; install it, or give its path as --runtime`);
  return resolve(found);
}

/** Reads and checks all that the user gave, before anything is written. */
export async function setUp(given: string, flags: SetupFlags): Promise<{ setup: Setup; sources: InputSources }> {
  checkFlags(flags);
  const { role, exports, "bootstrap-data": bootstrap } = flags;
  const module = directory(given);
  if (!readdirSync(module).some((name) => MODULE_FILE.test(name)))
    throw new Error(`${given} has no .tf, .tf.json, .tofu or .tofu.json file`);
  if (flags.providers) directory(flags.providers);
  // A name of its own keeps a test from colliding with real objects and with other tests.
  const name = flags.name || `captf-test-${crypto.randomUUID().slice(0, 6)}`;
  const sources = sourcesOf({
    name,
    clusterName: flags.cluster || name,
    kubernetesVersion: flags["kubernetes-version"],
    controlPlane: flags["control-plane"],
    replicas: flags.replicas,
    failureDomains: flags["failure-domain"],
    exports: exports && (await readValue(exports)),
    bootstrap: {
      data: bootstrap ? readGiven(bootstrap).toString("base64") : DEFAULT_BOOTSTRAP.data,
      format: flags["bootstrap-format"] || DEFAULT_BOOTSTRAP.format,
    },
  });
  const { files, bytes } = render(roleNamed(role), sources, await readVariables(role, flags));
  if (bytes > MAX_INPUT_BYTES) throw new Error(`the inputs take ${bytes} bytes, and a Job takes ${MAX_INPUT_BYTES}`);
  return { setup: { version: 1, role, name, module, runtime: findRuntime(flags.runtime), files }, sources };
}
