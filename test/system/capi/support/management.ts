import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { admissionPolicies } from "../../../../lib/install/admission-policies.ts";
import { resourceOf } from "../../../../lib/kube/manifests.ts";
import { MANAGER_FLAGS, Sandbox } from "../../../support/sandbox.ts";
import { installClusterApi } from "../../lab/cluster-api.ts";

const started = new Map<string, Promise<Sandbox>>();

async function start() {
  const sandbox = await Sandbox.start(["--no-capi"], MANAGER_FLAGS);
  // Each tag of these is the same module.
  for (const name of readdirSync(join(import.meta.dir, "../modules")))
    cpSync(join(import.meta.dir, "../modules", name), join(sandbox.modules, `lab-${name}`), { recursive: true });
  // The policies in force are to be those that came through clusterctl.
  for (const policy of admissionPolicies()) await sandbox.kube.delete(resourceOf(policy), policy.metadata);
  await installClusterApi(sandbox, "--infrastructure=terraform");
  return sandbox;
}

/** A sandbox that `clusterctl init` has set up, with Cluster API's three managers. */
export const management = (name: "first" | "second" = "first") => started.getOrInsertComputed(name, start);
