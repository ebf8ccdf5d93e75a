import { describe, expect } from "bun:test";
import { readLock, tryLock, unlockState } from "../../../lib/state/lock.ts";
import { lockName } from "../../../lib/workspace/resources/names.ts";
import { BULKY, serials } from "../../support/backups.ts";
import { audits, checkWrite, ctl, ctlJson, mustCtl, onTerminal } from "../../support/ctl.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";
import { lockInfo } from "../../support/states.ts";

const HOLD = "captf.io/hold";
const annotationsOf = async (subject) => (await subject.get()).metadata.annotations ?? {};
const touch = (subject) => () => subject.annotate({ touched: "yes" });

async function readyCluster(options = {}) {
  const cluster = await (await TestNamespace.create()).cluster(options);
  await cluster.ready();
  return cluster;
}

describe.concurrent("the write", () => {
  test("approve lets exactly the plan that it showed through", async () => {
    const cluster = await readyCluster();
    const { ns } = cluster;
    expect(await mustCtl(ns, ["approve", "c"])).toBe("Nothing to do: no plan of tc/c waits for approval.\n");
    let [name, plan] = ["one", undefined];
    const offer = async (next) => {
      name = next;
      await cluster.setVariables({ name });
      plan = await cluster.offered(plan);
    };
    await offer("two");
    expect(await ctl(ns, ["approve", "c", "--plan", "0".repeat(64), "--yes"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`the waiting plan of tc/c is ${plan.planHash}`),
    });
    expect(await mustCtl(ns, ["approve", "c", "--plan", plan.planHash, "--dry-run"])).toMatch(
      /local_file\.network must be replaced[\s\S]*approve-destructive-plan[\s\S]*deletes or replaces 1 resource/,
    );
    await checkWrite(ns, ["approve", "c"], {
      reason: "Approved",
      written: () => cluster.read("network") === name,
      disturb: () => offer("three"),
      again: () => offer("four"),
    });
  });

  test("suspend and resume pause a whole cluster", async () => {
    const cluster = await readyCluster(BULKY);
    const paused = async () => (await cluster.condition("Paused")).status === "True";
    const setTo = (value) => async () => {
      await cluster.patchOwner({ spec: { paused: value } });
      await cluster.reaches("Paused", value ? "Paused" : "NotPaused");
    };
    const disturb = (label) => () => cluster.patchOwner({ metadata: { labels: { [label]: "yes" } } });
    await checkWrite(cluster.ns, ["suspend", "c"], {
      reason: "Suspended",
      written: paused,
      disturb: disturb("first"),
      again: setTo(false),
    });
    await checkWrite(cluster.ns, ["resume", "tc/c"], {
      reason: "Resumed",
      written: async () => !(await paused()),
      disturb: disturb("second"),
      again: setTo(true),
    });
  });

  test("suspend and resume of a machine leave its Cluster alone", async () => {
    const machine = await loneMachine("tofu", { metadata: { annotations: { [HOLD]: "" } } });
    await machine.reaches("ApplyJobSucceeded", "Held");
    await mustCtl(machine.ns, ["suspend", "Machine/m", "--yes", "--wait"]);
    expect(await annotationsOf(machine)).toContainKey("cluster.x-k8s.io/paused");
    await mustCtl(machine.ns, ["resume", "TerraformMachine/m", "--yes", "--wait"]);
    expect(await annotationsOf(machine)).not.toContainKey("cluster.x-k8s.io/paused");
    expect((await audits(machine.ns)).map(({ involvedObject }) => involvedObject.kind)).toEqual([
      "TerraformMachine",
      "TerraformMachine",
    ]);
  });

  test("mode makes every change wait, and approve then sets the other annotation", async () => {
    const cluster = await readyCluster(BULKY);
    await checkWrite(cluster.ns, ["mode", "c", "Manual"], {
      reason: "ModeChanged",
      written: async () => (await cluster.get()).spec.applyPolicy === "Manual",
      disturb: touch(cluster),
      again: async () => void (await mustCtl(cluster.ns, ["mode", "c", "Automatic", "--yes"])),
    });
    await cluster.setVariables({ note: "reviewed" });
    const { planHash } = await cluster.offered();
    expect(await ctlJson(cluster.ns, ["approve", "c", "--yes", "--wait"])).toMatchObject({
      changes: [{ object: "tc/c", field: "captf.io/approve-plan", after: planHash }],
      written: ["tc/c"],
      dryRun: false,
    });
    expect((await cluster.state()).outputs.exports).toEqual({ note: "reviewed" });
  });

  test("run checks now, and --wait fails with the check", async () => {
    const cluster = await readyCluster(BULKY);
    let before = 0;
    await checkWrite(cluster.ns, ["run", "c", "drift"], {
      reason: "RunRequested",
      written: async () => (await cluster.events("JobSucceeded")).length > 1 + before,
      disturb: touch(cluster),
      again: () => void before++,
    });
    cluster.remove("bulk");
    expect(await ctl(cluster.ns, ["run", "c", "drift", "--yes", "--wait"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("The drift did not succeed"),
      stderr: "captf: tc/c did not succeed; see: captf ctl explain tc/c\n",
    });
  });

  test("cancel stops an apply with its state saved, and nothing starts before a retry", async () => {
    const machine = await loneMachine("tofu", { files: ["hold-create"] });
    await machine.runnerAt("create");
    await checkWrite(machine.ns, ["cancel", "tm/m"], {
      reason: "Cancelled",
      written: async () => HOLD in (await annotationsOf(machine)) && !(await machine.get()).status.activeJob,
      disturb: touch(machine),
      async again() {
        expect((await machine.state()).raw.toString()).toContain(`${machine.cloud}/first`);
        await mustCtl(machine.ns, ["run", "tm/m", "retry", "--yes"]);
        await machine.runnerAt("create");
      },
    });
    machine.remove("hold-create");
    await mustCtl(machine.ns, ["run", "tm/m", "retry", "--yes", "--wait"]);
    expect(machine.cloudLog()).toEqual(["first", "second"]);
  });

  test("restore shows what the state would forget, and puts the backup in place", async () => {
    const cluster = await readyCluster();
    const { ns } = cluster;
    const [serial] = await serials(cluster);
    await cluster.setVariables({ waves: 2 });
    await cluster.ready();
    await cluster.annotate({ [HOLD]: "" });
    const args = ["restore", "c", "--serial", String(serial)];
    expect(await mustCtl(ns, [...args, "--dry-run"])).toContain(
      "The state forgets:\n  - module.role.terraform_data.wave[1]\n",
    );
    expect((await ctl(ns, ["restore", "c", "--serial", "99", "--yes"])).stderr).toMatch(
      /no backup of serial 99; choose/,
    );
    const [later] = await serials(cluster);
    let wanted = 4;
    await checkWrite(ns, args, {
      reason: "RestoreRequested",
      written: async () => (await cluster.state()).resources === wanted,
      disturb: touch(cluster),
      again() {
        wanted = 5;
        return ["restore", "c", "--serial", String(later)];
      },
    });
  });

  test("unlock removes a workstation's lock, and no other than the one it showed", async () => {
    const cluster = await readyCluster(BULKY);
    const { kube, ref, ns } = cluster;
    const lock = async (ID) => void (await tryLock(kube, ref, { ...lockInfo("alice@laptop"), ID }, ""));
    await lock("first");
    expect(await mustCtl(ns, ["unlock", "c", "--dry-run"])).toMatch(
      new RegExp(`alice@laptop took on the state of tc/c \\d+s ago[\\s\\S]*lease/${lockName(ref)}`),
    );
    await checkWrite(ns, ["unlock", "c"], {
      reason: "Unlocked",
      written: async () => !(await readLock(kube, ref))?.spec.holderIdentity,
      async disturb() {
        await unlockState(kube, ref, "first");
        await lock("second");
      },
      again: () => lock("third"),
    });
  });

  test("unlock and a state edit are refused while a Job runs, which Ctrl-C in --wait leaves running", async () => {
    const machine = await loneMachine("terraform", { files: ["hold-create"] });
    const { ns } = machine;
    const { pod } = await machine.runnerAt("create");
    await machine.until("a state", async () => (await machine.state()).resources >= 1);
    expect(await ctl(ns, ["unlock", "tm/m", "--yes"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`${pod.metadata.name} holds the lock and still runs`),
    });
    expect((await ctl(ns, ["state", "rm", "tm/m", "local_file.first", "--yes"])).stderr).toContain("is running");
    expect((await ctl(ns, ["suspend", "tm/m", "--yes", "--wait", "--timeout=1s"])).stderr).toContain(
      "has not finished in 1s",
    );
    const waiting = await onTerminal(ns, ["suspend", "tm/m", "--yes", "--wait"]);
    await waiting.shows("Nothing to do");
    expect((await waiting.end("SIGINT")).code).toBe(130);
    machine.remove("hold-create");
    await machine.reaches("ApplyJobSucceeded", "ApplySucceeded");
  });

  test("retain lists what keeps running, and the deletion then destroys nothing", async () => {
    const machine = await loneMachine();
    await machine.ready();
    expect(await mustCtl(machine.ns, ["retain", "tm/m", "--dry-run"])).toContain(
      "These will keep running:\n  module.role.local_file.first\n",
    );
    await checkWrite(machine.ns, ["retain", "tm/m"], {
      reason: "Retained",
      written: async () => (await machine.get()).spec.deletionPolicy === "Retain",
      disturb: touch(machine),
      again: async () => void (await machine.patch({ spec: { deletionPolicy: "Destroy" } })),
    });
    await machine.destroy();
    expect(machine.has("first")).toBe(true);
  });

  test("with a misspelt flag or a stray word writes nothing", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.externalCluster();
    for (const slip of ["--dryrun", "-dry-run", "dry-run", "--dry-run=maybe"])
      expect(await ctl(ns, ["suspend", "c", "--yes", slip])).toMatchObject({ code: 2, stdout: "" });
    expect((await cluster.owner()).spec.paused).toBeUndefined();
  });
});
