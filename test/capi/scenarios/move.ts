import { describe, expect, test } from "bun:test";
import { statSync } from "node:fs";
import { join } from "node:path";
import { coreEvents, namespaces, secrets } from "../../../lib/api/builtin.ts";
import { clusters } from "../../../lib/api/capi.ts";
import { ANNOTATION, LABEL } from "../../../lib/api/keys.ts";
import { applyAll } from "../../../lib/kube/manifests.ts";
import { Thing, World } from "../../support/world.ts";
import { clusterctl } from "../support/clusterctl.ts";
import { management } from "../support/management.ts";
import { Site } from "../support/site.ts";

/** When each file that the modules made was last written. */
const stamps = (site) =>
  site.files().map((file) => [file, statSync(join(site.cloud, site.namespace, "c", file)).mtimeMs]);

const states = async (site) => Promise.all((await site.things()).map((thing) => thing.state()));

async function atRest(site, flavor) {
  await (flavor === "machinepool" ? site.pool(1) : site.workers(1));
  await site.controlPlane();
  for (const thing of await site.things()) await thing.ready();
}

/** Brings along by hand what clusterctl does not: the identity's Secret. */
async function move(source) {
  const { namespace, cloud } = source;
  const sandbox = await management("second");
  const target = new Site(Object.assign(new World(), { sandbox, kube: sandbox.kube, namespace, cloud }));
  await applyAll(target.kube, [{ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } }]);
  await target.world.secret("credentials", { TOKEN: "the-identity-token" });
  const ends = ["--kubeconfig", source.sandbox.home.kubeconfig(), "--to-kubeconfig", sandbox.home.kubeconfig()];
  await clusterctl(["move", "--namespace", namespace, ...ends]);
  return target;
}

describe.concurrent("clusterctl move", () => {
  test.each([
    ["default", undefined],
    ["machinepool", "machinepool"],
    ["clusterclass", "clusterclass"],
  ])("carries a %s cluster with no apply and no destroy", async (name, flavor) => {
    const [source] = await Promise.all([Site.create(`move-${name}`), management("second")]);
    await source.apply(await source.generate(flavor));
    await atRest(source, flavor);
    const cluster = await source.initialized();
    await cluster.annotate({ [ANNOTATION.protect]: "true" });
    const before = { stamps: stamps(source), states: await states(source) };

    const target = await move(source);
    await atRest(target, flavor);
    expect(await states(target)).toEqual(before.states);
    for (const thing of await target.things())
      expect((await thing.check("drift")).lastRun.drift).toEqual({ add: 0, change: 0, destroy: 0 });
    expect((await target.operations()).filter((op) => op !== "drift" && op !== "refresh")).toEqual([]);
    expect(stamps(target)).toEqual(before.stamps);
    expect([await source.warnings(), await target.warnings()]).toEqual([[], []]);

    expect(await source.things()).toEqual([]);
    const started = (await source.list(coreEvents)).filter(({ reason }) => reason === "JobCreated");
    expect(started.filter(({ message }) => message.includes("destroy"))).toEqual([]);
    await source.until("the manager to let go of the namespace", async () => {
      const { metadata } = await source.kube.get(namespaces, { name: source.namespace });
      return !metadata.annotations?.[ANNOTATION.inUse] && (await source.list(secrets, LABEL.managed)).length === 0;
    });

    await (await target.things("TerraformCluster"))[0].annotate({ [ANNOTATION.protect]: null });
    await target.destroy();
  });

  test("waits for an apply that is running, and carries what it made", async () => {
    const [source] = await Promise.all([Site.create("move-busy"), management("second")]);
    const cluster = new Thing(source.world, "TerraformCluster", "c", clusters);
    await source.apply(
      await source.generate(undefined, 0, {
        TERRAFORM_CLUSTER_IMAGE: "sandbox.local/cluster:v1",
        TERRAFORM_CLUSTER_VARIABLES: JSON.stringify({ cloud: cluster.cloud }),
        TERRAFORM_MACHINE_IMAGE: "sandbox.local/machine:v1",
        TERRAFORM_CONTROL_PLANE_VARIABLES: JSON.stringify({ cloud: cluster.cloud }),
      }),
    );
    await source.initialized();
    cluster.remove("at-create");
    cluster.write("hold-create");
    await cluster.setVariables({ waves: 2 });
    await cluster.runnerAt("create");

    const moving = move(source);
    await cluster.reaches("Paused", "Paused");
    cluster.remove("hold-create");
    const target = await moving;
    const [moved] = await target.things("TerraformCluster");
    await moved.ready();
    expect((await moved.check("drift")).lastRun.drift).toEqual({ add: 0, change: 0, destroy: 0 });
    expect([await moved.jobs("apply"), await target.warnings()]).toEqual([[], []]);
    await target.destroy();
    expect(["network", "first"].filter((file) => cluster.has(file))).toEqual([]);
  });
});
