import { expect } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ANNOTATION } from "../../lib/api/keys.ts";
import { clusters } from "../../lib/kinds/capi.ts";
import { mustCtl, shell } from "./ctl.ts";
import { TestObject } from "./namespace.ts";

/** The content of every file of a repository, apart from the runtime's own folder. */
export function filesOf(repository) {
  const names = [...new Bun.Glob("**").scanSync({ cwd: repository, dot: true })];
  return Object.fromEntries(
    names
      .filter((name) => !name.includes(".terraform/"))
      .map((name) => [name, readFileSync(join(repository, name), "utf8")]),
  );
}

/** Runs a line in a folder, as its team would on a workstation, and returns what it printed. */
export async function onWorkstation(ns, folder, line, env = {}) {
  const { code, stdout, stderr } = await shell(ns, `cd ${folder} && ${line}`, { CHECKPOINT_DISABLE: "1", ...env });
  expect(code, `${line}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

/** As under a ClusterClass, the object has a random name, and only the Cluster has an annotation. */
export async function heldCluster(ns, spec) {
  const cluster = new TestObject(ns, "TerraformCluster", `c-${crypto.randomUUID().slice(0, 5)}`, clusters, "c");
  await ns.create(
    cluster,
    "",
    { spec: { identityRef: { name: ns.namespace }, variables: undefined, ...spec } },
    (infrastructureRef) => ({ infrastructureRef }),
    { annotations: { [ANNOTATION.holdFirstApply]: "" } },
  );
  expect((await cluster.reaches("ApplyJobSucceeded", "Held")).message).toContain("cluster/c has the annotation");
  expect(await cluster.jobs()).toEqual([]);
  return cluster;
}

/** Ends the hold of a pushed state. A plan that touched a resource would wait for approval, and never get here. */
export async function expectAdopted(cluster) {
  await mustCtl(cluster.ns, ["run", "c", "retry", "--yes", "--wait"]);
  await cluster.ready();
  expect(await cluster.logs()).not.toMatch(/# .* (will|must) be|: (Creating|Modifying|Destroying|Importing)\.\.\./);
}
