import { expect } from "bun:test";
import { addons } from "../../../../lib/api/addons.ts";
import { ANNOTATION, LABEL } from "../../../../lib/api/keys.ts";
import { coreEvents, namespaces, secrets } from "../../../../lib/kube/builtin.ts";
import { isTrue } from "../../lab/workload.ts";

/** What a move must carry unchanged. A refresh may change a state's serial. */
async function belongings(site) {
  const states = await Promise.all((await site.subjects()).map((subject) => subject.state()));
  return {
    states: states.map(({ lineage, resources, inputsHash }) => ({ lineage, resources, inputsHash })),
    addons: (await site.list(addons)).map(({ status }) => [status.appliedInputHash, status.lastApplyTime]),
    instances: await site.instances(),
  };
}

/** Moves a protected cluster, expects no apply and no destroy on either side, and returns its new site. */
export async function expectCleanMove(source) {
  const [cluster] = await source.subjects("TerraformCluster");
  await cluster.annotate({ [ANNOTATION.protect]: "true" });
  await source.available();
  const before = await belongings(source);
  const destroys = async () =>
    (await source.list(coreEvents)).filter(
      ({ reason, message }) => reason === "JobCreated" && message.includes("destroy"),
    );
  const destroyed = await destroys();

  const target = await source.move();
  await target.available();
  await target.until("its add-on", async () => (await target.list(addons)).every((addon) => isTrue(addon, "Ready")));
  expect(await belongings(target)).toEqual(before);
  for (const subject of await target.subjects())
    expect((await subject.check("drift")).lastRun.drift).toEqual({ add: 0, change: 0, destroy: 0 });
  expect((await target.operations()).filter((op) => op !== "drift" && op !== "refresh")).toEqual([]);
  expect(await target.warnings()).toEqual([]);

  expect([await source.subjects(), await source.list(addons), await destroys()]).toEqual([[], [], destroyed]);
  await source.until("the manager to let go of the namespace", async () => {
    const { metadata } = await source.kube.get(namespaces, { name: source.namespace });
    return !metadata.annotations?.[ANNOTATION.inUse] && (await source.list(secrets, LABEL.managed)).length === 0;
  });
  const [moved] = await target.subjects("TerraformCluster");
  await moved.annotate({ [ANNOTATION.protect]: null });
  // The policy for the Cluster reads the TerraformCluster from the API server's cache.
  await moved.until("the protection to end", () =>
    moved.delete({ dryRun: ["All"] }).then(
      () => true,
      () => false,
    ),
  );
  return target;
}
