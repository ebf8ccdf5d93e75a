import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { clusters } from "../api/capi.ts";
import { applyAll } from "../kube/manifests.ts";
import { down } from "./down.ts";
import { exampleManifests } from "./examples.ts";
import { Home } from "./home.ts";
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

async function play(home: Home, keep: boolean, say: (line: string) => void, signal: AbortSignal): Promise<void> {
  const kube = home.kube();
  const cloud = home.path("cloud");
  const manifests = exampleManifests(cloud);
  const expected = manifests.filter(({ kind }) => kind === "TerraformCluster" || kind === "TerraformMachine").length;
  await using progress = new Progress(kube, say, signal);

  say("\nCreating a cluster and three machines.");
  await applyAll(kube, manifests);
  await progress.until((objects) => objects.length === expected && objects.every(Progress.isReady));
  say("\nAll are Ready. The modules made these files:");
  for (const file of filesIn(cloud)) say(`  ${file}`);
  if (keep) return;

  say("\nDeleting the Cluster.");
  await kube.delete(clusters, CLUSTER);
  await progress.until((objects) => objects.length === 0);
  const left = filesIn(cloud);
  if (left.length > 0) throw new Error(`the destroy left ${left.join(", ")}`);
  say("\nEverything is destroyed, and the files are gone.");
}

/** Provisions the embedded example in a sandbox of its own. Unless it is kept, nothing is left behind. */
export async function demo(keep: boolean, say: (line: string) => void, signal: AbortSignal): Promise<void> {
  const home = new Home(mkdtempSync(join(tmpdir(), "captf-demo-")));
  say("Starting a sandbox: etcd, kube-apiserver, kube-controller-manager and the CAPTF manager.");
  try {
    await up(home, { runtime: "tofu", capi: true, manager: true, node: true, managerFlags: [] }, say, signal);
    await play(home, keep, say, signal);
  } catch (error) {
    await down(home);
    // The logs of a failure are worth keeping.
    if (signal.aborted || !home.read()) rmSync(home.directory, { recursive: true, force: true });
    else say(`The logs are in ${home.path("logs")}.`);
    throw error;
  }
  if (keep) {
    say(
      `\nThe sandbox is still running.\n  export KUBECONFIG=${home.kubeconfig()}\n  captf ctl sandbox down --dir ${home.directory}`,
    );
    return;
  }
  await down(home);
  rmSync(home.directory, { recursive: true, force: true });
}
