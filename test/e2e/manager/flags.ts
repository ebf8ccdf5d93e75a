import { describe, expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pods } from "../../../lib/kube/builtin.ts";
import { startManager } from "../../support/manager.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { scratch } from "../../support/programs.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { test } from "../../support/scenario.ts";

describe.concurrent("the manager", () => {
  test("under --max-active-jobs runs so many Jobs, also after a restart, and applies before it checks", async () => {
    const checked = await loneMachine("unmanaged", { name: "checked" });
    const { ns } = checked;
    await using first = await startManager(ns, ["--max-active-jobs=1"]);
    await checked.ready();
    const running = await ns.machine({ name: "running", files: ["hold-create"] });
    await running.runnerAt("create");
    await first.kill();
    await using _second = await startManager(ns, ["--max-active-jobs=1"]);
    await checked.annotate({ "captf.io/run": "drift" });
    await checked.reaches("DriftJobSucceeded", "WaitingForJobSlot");
    const queued = await ns.machine({ name: "queued", files: ["hold-create"] });
    await queued.reaches("ApplyJobSucceeded", "WaitingForJobSlot");
    running.remove("hold-create");
    await queued.runnerAt("create");
    expect(await checked.jobs("drift")).toEqual([]);
    queued.remove("hold-create");
    await checked.reaches("DriftJobSucceeded", "DriftChecked");
  });

  test("under --hold-first-apply builds nothing until asked, and puts --job-defaults under an object's own", async () => {
    const file = join(scratch(), "jobs.yaml");
    writeFileSync(
      file,
      "\ufeff# for all\r\n---\r\nactiveDeadlineSeconds: 1234\r\nenv:\r\n- {name: A, value: flag}\r\n- {name: B, value: flag}\r\n",
    );
    const machine = await loneMachine("unmanaged", { spec: { jobs: { env: [{ name: "B", value: "own" }] } } });
    await using _manager = await startManager(machine.ns, ["--hold-first-apply", `--job-defaults=${file}`]);
    expect((await machine.reaches("ApplyJobSucceeded", "Held")).message).toContain("captf.io/run=retry");
    expect(await machine.secretNames()).toEqual([]);
    await machine.annotate({ "captf.io/run": "retry" });
    expect((await machine.ready()).metadata.annotations).not.toContainKey("captf.io/run");
    expect((await machine.jobs())[0].spec.activeDeadlineSeconds).toBe(1234);
    expect((await machine.owned(pods))[0].spec.containers[0].env.slice(0, 2)).toEqual([
      { name: "A", value: "flag" },
      { name: "B", value: "own" },
    ]);
  });

  test("starts though there are more Events than the server can search", async () => {
    const ns = await TestNamespace.create("unmanaged");
    using proxy = new FaultyProxy(ns.sandbox, "manager");
    proxy.intercept = async (_request, { pathname, searchParams }) =>
      pathname.endsWith("/events") && searchParams.has("fieldSelector") && !searchParams.has("watch")
        ? new Response("too slow", { status: 504 })
        : undefined;
    await using manager = await startManager(ns, [], proxy.kubeconfig);
    expect((await fetch(`http://${manager.health}/readyz`)).status).toBe(200);
  });

  test("without the MachinePool CRD serves everything but pools", async () => {
    const ns = await TestNamespace.create("unmanaged");
    using proxy = new FaultyProxy(ns.sandbox, "manager");
    proxy.intercept = async (_request, { pathname }) => {
      if (pathname === "/apis/cluster.x-k8s.io/v1beta2")
        return Response.json({ resources: [{ name: "clusters" }, { name: "machines" }] });
      return pathname.endsWith("/machinepools") ? new Response("", { status: 404 }) : undefined;
    };
    await using manager = await startManager(ns, [], proxy.kubeconfig);
    await ns.externalCluster();
    await (await ns.machine()).ready();
    expect(manager.log().match(/WARN.*/g)).toEqual([expect.stringContaining("no TerraformMachinePool is served")]);
  });
});
