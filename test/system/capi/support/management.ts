import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { admissionPolicies } from "../../../../lib/install/admission-policies.ts";
import { resourceOf } from "../../../../lib/kube/manifests.ts";
import { stopProcess } from "../../../../lib/sandbox/processes.ts";
import { Minio } from "../../../support/minio.ts";
import { MANAGER_FLAGS, Sandbox } from "../../../support/sandbox.ts";
import { installClusterApi } from "../../lab/cluster-api.ts";

const started = new Map<string, Promise<Sandbox>>();

const capiManagers = new Map();
/** It ends with the lab. */
let store: Promise<Minio> | undefined;

async function start() {
  const sandbox = await Sandbox.start(["--no-capi"], MANAGER_FLAGS);
  // Each tag of these is the same module.
  for (const name of readdirSync(join(import.meta.dir, "../modules")))
    cpSync(join(import.meta.dir, "../modules", name), join(sandbox.modules, `lab-${name}`), { recursive: true });
  // The policies in force are to be those that came through clusterctl.
  for (const policy of admissionPolicies()) await sandbox.kube.delete(resourceOf(policy), policy.metadata);
  capiManagers.set(sandbox, await installClusterApi(sandbox, "--infrastructure=terraform"));
  store ??= Minio.create();
  await (await store).install(sandbox.kube);
  return sandbox;
}

/** A sandbox that `clusterctl init` has set up, with Cluster API's three managers. All have the same store. */
export const management = (name: "first" | "second" | "doomed" | "empty" = "first") =>
  started.getOrInsertComputed(name, start);

/** Ends a management cluster, and deletes its etcd's data along with all its other files. */
export async function loseManagement(sandbox) {
  for (const manager of capiManagers.get(sandbox)) await stopProcess(manager, 0);
  await sandbox[Symbol.asyncDispose]();
  rmSync(sandbox.home.directory, { recursive: true, force: true });
}
