import { describe, expect } from "bun:test";
import { leaderFlags, startManager } from "../../support/manager.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

/** Short enough to wait for, and long enough that a busy machine does not end a term. */
const BRISK = leaderFlags("30s", "22s", "500ms");
const leads = (manager) =>
  until(
    "a leader",
    () => manager.log().includes("Became the leader"),
    async () => manager.log(),
  );
const writesOf = (proxy) => proxy.requests.filter((request) => !request.startsWith("GET "));

/** A leader behind a proxy, and a standby. */
async function pair(flags) {
  const ns = await TestNamespace.create("unmanaged");
  await using stack = new AsyncDisposableStack();
  const [proxy, standbyProxy] = [0, 1].map(() => stack.use(new FaultyProxy(ns.sandbox, "manager")));
  const leader = stack.use(await startManager(ns, flags, proxy.kubeconfig));
  await leads(leader);
  const standby = stack.use(await startManager(ns, flags, standbyProxy.kubeconfig));
  await ns.externalCluster();
  const running = stack.move();
  return { ns, proxy, standbyProxy, leader, standby, [Symbol.asyncDispose]: () => running.disposeAsync() };
}

/** Starts a rollout, and strikes while one Job runs, one is being claimed and one has not been thought of. */
async function rollOut({ ns, proxy, standbyProxy, leader }, strike) {
  const running = await ns.machine({ name: "running", files: ["hold-create"] });
  await running.runnerAt("create");
  const [claimed, passed] = [Promise.withResolvers(), Promise.withResolvers()];
  proxy.intercept = async ({ method }, { pathname }) => {
    if (method !== "POST" || !pathname.endsWith(`${ns.namespace}/leases`)) return undefined;
    claimed.resolve();
    return passed.promise;
  };
  const starting = await ns.machine({ name: "starting" });
  expect(await Promise.race([claimed.promise, leader.exited.then(leader.log)])).toBeUndefined();
  expect(writesOf(standbyProxy)).toEqual([]);
  strike();
  passed.resolve();
  running.remove("hold-create");
  return [running, starting, await ns.machine({ name: "later" })];
}

async function expectOneApplyEach(fleet) {
  for (const machine of fleet) {
    await machine.ready();
    expect([(await machine.jobs("apply")).length, machine.cloudLog()]).toEqual([1, ["first", "second"]]);
  }
}

describe.concurrent("a leader", () => {
  test("that is killed in mid-rollout leaves each machine exactly one apply", async () => {
    await using two = await pair(BRISK);
    const status = `leader_election_master_status{name="captf-manager-${two.ns.namespace}"}`;
    expect([await two.leader.metrics(), await two.standby.metrics()]).toEqual([
      expect.stringContaining(`${status} 1`),
      expect.stringContaining(`${status} 0`),
    ]);
    expect((await fetch(`http://${two.standby.health}/readyz`)).status).toBe(200);
    const fleet = await rollOut(two, () => process.kill(two.leader.pid, "SIGKILL"));
    await expectOneApplyEach(fleet);
    for (const machine of fleet) expect(await machine.events("Provisioned")).toHaveLength(1);
  });

  test("that is frozen in mid-rollout wakes to write nothing, and exits", async () => {
    await using two = await pair(BRISK);
    const fleet = await rollOut(two, () => process.kill(two.leader.pid, "SIGSTOP"));
    await leads(two.standby);
    const before = writesOf(two.proxy);
    process.kill(two.leader.pid, "SIGCONT");
    expect(await two.leader.exited).toBe(1);
    expect(two.leader.log()).toContain("lost the leadership");
    expect(writesOf(two.proxy)).toEqual(before);
    await expectOneApplyEach(fleet);
  });

  test("that cannot renew stops before the standby starts", async () => {
    await using two = await pair(BRISK);
    two.proxy.intercept = async (_request, { pathname }) =>
      pathname.includes("captf-system/leases") ? new Promise(() => {}) : undefined;
    expect(await two.leader.exited).toBe(1);
    expect(two.standby.log()).not.toContain("Became the leader");
    await leads(two.standby);
  });

  test("that gets SIGTERM drains, and hands over without a wait", async () => {
    // No timer of the standby's is due within the test's time.
    await using two = await pair(leaderFlags("30m", "20m", "10m"));
    const fleet = await rollOut(two, () => process.kill(two.leader.pid, "SIGTERM"));
    expect(await two.leader.exited).toBe(0);
    await expectOneApplyEach(fleet);
    for (const machine of fleet) expect(await machine.events("JobInterrupted")).toEqual([]);
  });
});
