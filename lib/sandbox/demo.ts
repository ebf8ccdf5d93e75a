import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ANNOTATION } from "../api/keys.ts";
import { clusterKind } from "../api/schemas/cluster.ts";
import type { ConditionType } from "../catalog/conditions.ts";
import { clusters } from "../kinds/capi.ts";
import type { Kube } from "../kube/client.ts";
import { applyAll } from "../kube/manifests.ts";
import { conditionOf } from "../workspace/status/conditions.ts";
import { SandboxDirectory } from "./directory.ts";
import { down } from "./down.ts";
import { exampleManifests } from "./examples.ts";
import { Progress } from "./progress.ts";
import { up } from "./up.ts";

const CLUSTER = { namespace: "default", name: "demo" };

function filesIn(directory: string): string[] {
  const entries = existsSync(directory) ? readdirSync(directory, { recursive: true, withFileTypes: true }) : [];
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
}

/** Shows drift being found, and a replacement being stopped, approved and applied. */
async function dayTwo(kube: Kube, progress: Progress, files: string): Promise<void> {
  const { resource } = clusterKind;
  const annotate = (key: string, value = ""): Promise<unknown> =>
    kube.patch(resource, CLUSTER, { metadata: { annotations: { [key]: value } } });
  const reaches = (type: ConditionType, reason: string): Promise<void> =>
    progress.until((objects) =>
      objects.some(
        ({ metadata, status }) => metadata.name === CLUSTER.name && conditionOf(status, type)?.reason === reason,
      ),
    );

  console.log("\nRemoving load-balancer.json by hand, and asking for a drift check.");
  rmSync(join(files, "load-balancer.json"));
  await annotate(ANNOTATION.run, "drift");
  await reaches("DriftDetected", "DriftReported");

  console.log("\nChanging the network's range, which would replace the network.");
  await kube.patch(resource, CLUSTER, { spec: { variables: { cidr: "10.1.0.0/16" } } });
  await reaches("ApplyJobSucceeded", "DestructivePlanBlocked");
  const plan = (await kube.get(resource, CLUSTER))?.status?.plan;
  console.log(`\nNothing has changed yet. Approving this plan:\n  ${plan?.resources?.join("\n  ")}`);
  await annotate(ANNOTATION.approveDestructivePlan, plan?.planHash);
  await reaches("DriftDetected", "NoDrift");
}

async function play(sandbox: SandboxDirectory, keep: boolean, signal: AbortSignal): Promise<void> {
  const kube = sandbox.kube();
  const cloud = sandbox.path("cloud");
  const manifests = exampleManifests(cloud);
  const expected = manifests.filter(({ kind }) => kind === "TerraformCluster" || kind === "TerraformMachine").length;
  await using progress = new Progress(kube, signal);

  console.log("\nCreating a cluster and three machines.");
  await applyAll(kube, manifests);
  await progress.until((objects) => objects.length === expected && objects.every(Progress.isReady));
  console.log("\nAll are Ready. The modules made these files:");
  for (const file of filesIn(cloud)) console.log(`  ${file}`);
  if (keep) return;

  await dayTwo(kube, progress, join(cloud, CLUSTER.namespace, CLUSTER.name));

  console.log("\nDeleting the Cluster.");
  await kube.delete(clusters, CLUSTER);
  await progress.until((objects) => objects.length === 0);
  const left = filesIn(cloud);
  if (left.length > 0) throw new Error(`the destroy left ${left.join(", ")}`);
  console.log("\nEverything is destroyed, and the files are gone.");
}

/** Provisions the embedded example in a sandbox of its own. Unless it is kept, nothing is left behind. */
export async function demo(keep: boolean, signal: AbortSignal): Promise<undefined> {
  const sandbox = new SandboxDirectory(mkdtempSync(join(tmpdir(), "captf-demo-")));
  console.log("Starting a sandbox: etcd, kube-apiserver, kube-controller-manager and the CAPTF manager.");
  try {
    await up(sandbox, { runtime: "tofu", capi: true, manager: true, node: true, managerFlags: [] }, signal);
    await play(sandbox, keep, signal);
  } catch (error) {
    await down(sandbox);
    // The logs of a failure are worth keeping.
    if (signal.aborted || !sandbox.read()) rmSync(sandbox.directory, { recursive: true, force: true });
    else console.log(`The logs are in ${sandbox.path("logs")}.`);
    throw error;
  }
  if (keep) {
    console.log(`\nThe sandbox is still running.\n  export KUBECONFIG=${sandbox.kubeconfig()}`);
    return void console.log(`  captf ctl sandbox down --dir ${sandbox.directory}`);
  }
  await down(sandbox);
  rmSync(sandbox.directory, { recursive: true, force: true });
}
