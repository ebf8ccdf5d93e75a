import { expect, test } from "bun:test";
import { machinePools } from "../../../lib/api/capi.ts";
import { ANNOTATION } from "../../../lib/api/keys.ts";
import { nodes } from "../support/kinds.ts";
import { Site } from "../support/site.ts";

test.concurrent("a MachinePool gets its Nodes, shrinks, follows an autoscaler, and goes with its Cluster", async () => {
  const site = await Site.create("pool");
  await site.apply(await site.generate("machinepool", 2));
  const { status } = await site.pool(2);
  const remaining = async () =>
    (await Promise.all(status.nodeRefs.map((ref) => site.kube.get(nodes, ref)))).filter(Boolean);

  await site.patch(machinePools, "c-mp-0", { spec: { replicas: 1 } });
  await site.pool(1);
  expect([site.files("pools/c-mp-0/instances"), (await remaining()).length]).toEqual([["0.json"], 1]);

  await site.patch(machinePools, "c-mp-0", { spec: { replicas: 0 } });
  await site.pool(0);
  await site.until("the last Node to go", async () => (await remaining()).length === 0);

  const annotations = { [ANNOTATION.autoscalerMin]: "2", [ANNOTATION.autoscalerMax]: "4" };
  await site.patch(machinePools, "c-mp-0", { metadata: { annotations } });
  await site.until("the reported size", async () => (await site.get(machinePools, "c-mp-0")).spec.replicas === 2);
  await site.destroy();
  expect(await site.warnings()).toEqual([]);
});
