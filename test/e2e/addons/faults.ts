import { describe, expect } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CAPI_API, clusters } from "../../../lib/kinds/capi.ts";
import { ClusterPair, configMap, yamlOf } from "../../support/addons.ts";
import { ctlJson, shell } from "../../support/ctl.ts";
import { startManager } from "../../support/manager.ts";
import { scratch } from "../../support/programs.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { test } from "../../support/scenario.ts";

/** Has the pair reach its workload cluster through a proxy, which never answers a request that `stalls` picks. */
async function throughProxy(pair, stalls) {
  const proxy = await FaultyProxy.secure(pair.workload);
  proxy.intercept = async (request, url) => (stalls(request.method, url.pathname) ? new Promise(() => {}) : undefined);
  await pair.setKubeconfig((config) => (config.clusters[0].cluster = proxy.cluster));
  return proxy;
}

describe.concurrent("an add-on's target", () => {
  test("has what a killed manager left pruned, though the YAML is back as it was", async () => {
    const pair = await ClusterPair.create("unmanaged");
    using proxy = await throughProxy(pair, (_, path) => path.endsWith("/configmaps/stalls"));
    await using first = await startManager(pair.ns);
    const addon = await pair.addon({ yaml: yamlOf(configMap("old")) });
    await addon.ready();
    await addon.setYaml(configMap("half-made"), configMap("stalls"));
    // The read that stalls is sent ahead, so it does not show that the object before it has been applied.
    await addon.until("the first object", () => pair.live(configMap("half-made")));
    await first.kill();
    expect(await pair.present("old", "half-made")).toEqual(["old", "half-made"]);

    proxy.intercept = async () => undefined;
    await addon.setYaml(configMap("old"));
    await using _second = await startManager(pair.ns);
    await addon.event("AddonPruned");
    expect(await pair.present("old", "half-made", "stalls")).toEqual(["old"]);
  });

  test("that stalls ends the apply at its timeout, and is tried again", async () => {
    const pair = await ClusterPair.create();
    using proxy = await throughProxy(pair, (method) => method === "PATCH");
    const addon = await pair.addon({ yaml: yamlOf(configMap("made")), timeout: "2s" });
    expect((await addon.reaches("Ready", "ApplyFailed")).message).toStartWith("timed out after 2 s");
    proxy.intercept = async () => undefined;
    await addon.ready();
  });

  test("is refused if its kubeconfig would run a program, read a file or use a proxy", async () => {
    const pair = await ClusterPair.create();
    using proxy = await FaultyProxy.secure(pair.workload);
    const [witness, file] = [join(scratch(), "ran"), join(scratch(), "token")];
    writeFileSync(file, "a-file-of-the-manager");
    const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "/usr/bin/touch", args: [witness] };
    const set = (user, cluster = {}) =>
      pair.setKubeconfig((config) => {
        config.clusters[0].cluster = { ...proxy.cluster, ...cluster };
        Object.assign(config.users[0].user, user);
      });
    await set({ exec });
    const plain = await pair.addon({ yaml: yamlOf(configMap("made")) });
    const command = await pair.addon(
      { applyCmd: { args: ["touch", witness] }, commandImage: "sandbox.local/empty" },
      "command",
    );
    await command.reaches("Ready", "KubeconfigInvalid");
    for (const [field, user, cluster] of [
      ["exec", { exec }],
      ["tokenFile", { tokenFile: file }],
      ["certificate-authority", {}, { "certificate-authority": file }],
      ["proxy-url", {}, { "proxy-url": proxy.cluster.server }],
    ]) {
      await set(user, cluster);
      await plain.until(`the refusal of ${field}`, async () =>
        (await plain.get()).status?.error?.includes(`it uses ${field};`),
      );
    }
    expect([existsSync(witness), proxy.requests, await command.events("AddonJobCreated")]).toEqual([false, [], []]);
    await command.erase();

    await set({ token: null });
    expect((await plain.reaches("Ready", "TargetUnreachable")).message).toMatch(/it answers 40[13]$/);
  });

  test("that has gone silent holds no worker and no Cluster, and holds only its add-on's own deletion", async () => {
    const pair = await ClusterPair.create("unmanaged");
    const { ns } = pair;
    await using manager = await startManager(ns);
    using proxy = await throughProxy(pair, () => false);
    const [applied, abandoned] = [
      await pair.addon({ yaml: yamlOf(configMap("made")) }),
      await pair.addon({ yaml: yamlOf(configMap("left")) }, "abandoned"),
    ];
    await Promise.all([applied.ready(), abandoned.ready()]);
    proxy.intercept = () => new Promise(() => {});
    await Promise.all([applied.reaches("Ready", "PodsUnknown"), abandoned.reaches("Ready", "PodsUnknown")]);
    await applied.reaches("Applied", "Applied");

    // More than there are workers, each of which would wait for an hour.
    const crowd = [];
    for (let index = 0; index < 40; index++)
      crowd.push(await pair.addon({ yaml: yamlOf(configMap("never")), timeout: "1h" }, `crowd-${index}`));
    await ns.apply(CAPI_API, "Cluster", { name: "live" }, { spec: { paused: false } });
    await pair.initialize("live");
    await (await pair.addon({ clusterName: "live", yaml: yamlOf(configMap("alive")) }, "alive")).ready();
    for (const addon of crowd) await addon.reaches("Ready", "TargetUnreachable");
    expect(await manager.metrics()).toContain(`captf_addon_ready{namespace="${ns.namespace}",name="a"} 0`);

    await ns.kube.delete(abandoned.resource, abandoned.key);
    await abandoned.reaches("Ready", "TargetUnreachable");
    const { remedies } = await ctlJson(ns, ["explain", "kapp/abandoned"]);
    expect((await shell(ns, remedies.at(-1).command)).code).toBe(0);
    await abandoned.gone();

    await ns.kube.delete(clusters, ns.key("c"), { propagationPolicy: "Foreground" });
    for (const addon of [applied, ...crowd]) await addon.gone();
    await applied.until("the Cluster's deletion", async () => !(await applied.owner()));
    expect(await pair.present("made", "left", "never")).toEqual(["made", "left"]);
  });
});
