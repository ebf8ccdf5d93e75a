import { describe, expect } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ANNOTATION } from "../../../lib/api/keys.ts";
import { secrets } from "../../../lib/kube/builtin.ts";
import { parseYaml } from "../../../lib/kube/manifests.ts";
import { installPinned } from "../../../lib/sandbox/programs.ts";
import { ClusterPair, configMap } from "../../support/addons.ts";
import { ROOT, testEnv } from "../../support/programs.ts";
import { test } from "../../support/scenario.ts";

const EXAMPLE = join(ROOT, "examples/addons/helm");

describe.concurrent("the Helm example", () => {
  test("installs its chart with the cluster's exports, follows them, and uninstalls it", async () => {
    const helm = await installPinned(console.error, "helm", ["kubernetes-helm=4.2.0"]);
    const pair = await ClusterPair.create("tofu", { cluster: false });
    const { ns } = pair;
    const cluster = await ns.cluster({
      spec: { source: { image: "sandbox.local/example-cluster:v1" } },
      variables: { cloud: undefined, directory: ns.cloud, cidr: "10.1.0.0/16" },
    });
    await cluster.patchOwner({ metadata: { labels: { "network-info": "true" } } });
    await cluster.ready();
    await pair.initialize();

    // The sandbox runs a command on this machine, so these stand for the example's image.
    const [{ spec }] = parseYaml(readFileSync(join(EXAMPLE, "set.yaml")));
    const addon = spec.template.spec;
    addon.commandImage = "sandbox.local/empty:v1";
    addon.applyCmd.dir = EXAMPLE;
    const PATH = `PATH=${helm}/bin:${(await testEnv()).PATH}`;
    for (const command of [addon.applyCmd, addon.deleteCmd]) command.env = [...(command.env ?? []), PATH];
    const set = await pair.set({ ...spec, deletionPolicy: "Remove" });
    await set.until("the release", async () => (await set.get()).status.readyClusters === 1);
    const info = () => pair.live(configMap("network-info"));
    expect(await info()).toMatchObject({
      metadata: { labels: { "app.kubernetes.io/managed-by": "Helm" } },
      data: { cluster: "c", cidr: "10.1.0.0/16" },
    });

    const hostile = `a,b=c "$(false)" {{ d }}`;
    await cluster.setVariables({ cidr: hostile });
    await cluster.annotate({ [ANNOTATION.approveDestructivePlan]: (await cluster.offered()).planHash });
    await set.until("the new export", async () => (await info()).data.cidr === hostile);
    await set.erase();
    const releases = await pair.workload.kube.list(secrets, { namespace: ns.namespace, labelSelector: "owner=helm" });
    expect([await info(), releases.items]).toEqual([undefined, []]);
  });
});
