import { expect } from "bun:test";
import { readFileSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { configMaps } from "../../../lib/kube/builtin.ts";
import { Kube } from "../../../lib/kube/client.ts";
import { Informer } from "../../../lib/kube/informer.ts";
import { findApiTarget } from "../../../lib/kube/kubeconfig.ts";
import { Launcher } from "../../../lib/sandbox/launcher.ts";
import { stopProcess } from "../../../lib/sandbox/processes.ts";
import { startManager } from "../../support/manager.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { scratch } from "../../support/programs.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

/** Stops the control plane, hands over etcd's folder, and starts the control plane again. */
async function withEtcdStopped({ home, kube }, work) {
  const components = ["etcd", "kube-apiserver", "kube-controller-manager"].map((name) => {
    const [, started] = home.started().find(([other]) => other === name);
    return { name, started, command: readFileSync(`/proc/${started.pid}/cmdline`, "utf8").split("\0").slice(0, -1) };
  });
  for (const { name, started } of components.toReversed()) await stopProcess(started, name === "etcd" ? 30_000 : 0);
  await work(home.path("etcd"));
  const launcher = new Launcher(home, home.read(), new AbortController().signal);
  for (const { name, command } of components) {
    launcher.start(name, command);
    if (name === "kube-apiserver")
      await until(name, () => kube.text({ method: "GET", path: "/readyz" }).catch(() => ""));
  }
}

test.skipIf(process.platform !== "linux")("after etcd is restored, the caches go back with it", async () => {
  await using sandbox = await Sandbox.start(["--no-manager"]);
  const ns = await TestNamespace.create(sandbox);
  const { kube, namespace } = ns;
  using managerProxy = new FaultyProxy(sandbox, "manager");
  await using _manager = await startManager(ns, [], managerProxy.kubeconfig);
  await ns.externalCluster();
  const machine = await ns.machine();
  await machine.ready();
  const write = (name, n) => ns.apply("v1", "ConfigMap", { name, labels: { test: "yes" } }, { data: { n: `${n}` } });
  for (const name of ["changed", "deleted"]) await write(name, 0);
  const backup = join(scratch(), "etcd");
  await withEtcdStopped(sandbox, (data) => cp(data, backup, { recursive: true }));

  // These two never see the server fail, as behind a proxy that holds requests until it is back.
  using proxy = new FaultyProxy(sandbox);
  const client = new Kube(findApiTarget(proxy.kubeconfig, {}), { userAgent: "test", timeout: 150_000 });
  const [over, options] = [new AbortController(), { namespace, labelSelector: "test", watchSeconds: 1 }];
  const [all, changes] = [false, true].map(
    (changesOnly) => new Informer(client, configMaps, { ...options, changesOnly }),
  );
  for (const informer of [all, changes]) void informer.run(over.signal, () => {});
  await Promise.all([all.synced, changes.synced]);
  const held = (informer) =>
    [...informer.values()]
      .map(({ metadata, data }) => `${metadata.name}=${data.n}`)
      .sort()
      .join(" ");
  for (let n = 1; n <= 300; n++) await write("changed", n);
  await kube.delete(configMaps, ns.key("deleted"));
  await write("made", 0);
  await machine.check("refresh");
  await until("the later state", () => [all, changes].every((one) => held(one) === "changed=300 made=0"));
  const later = Number(all.get(ns.key("changed")).metadata.resourceVersion);

  const back = Promise.withResolvers();
  proxy.intercept = () => back.promise;
  await until("the watches to end", () => proxy.openWatches === 0);
  await withEtcdStopped(sandbox, async (data) => {
    await rm(data, { recursive: true });
    await cp(backup, data, { recursive: true });
  });
  back.resolve();
  await until("the earlier state", () => held(all) === "changed=0 deleted=0" && held(changes) === "");
  await write("changed", "again");
  await until("a new change", () => held(all) === "changed=again deleted=0" && held(changes) === "changed=again");
  expect(Number(all.get(ns.key("changed")).metadata.resourceVersion)).toBeLessThan(later);

  await machine.check("refresh");
  await machine.ready();
  expect(machine.cloudLog()).toEqual(["first", "second"]);
  const rounds = () => proxy.requests.filter((request) => request.includes("watch=")).length;
  await until("the manager to send nothing while other watches come and go", async () => {
    const [requests, from] = [managerProxy.requests.length, rounds()];
    await until("ten watches", () => rounds() >= from + 10);
    return managerProxy.requests.length === requests;
  });
  over.abort();
});
