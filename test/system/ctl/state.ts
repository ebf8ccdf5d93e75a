import { describe, expect } from "bun:test";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serials } from "../../support/backups.ts";
import { checkWrite, ctl, ctlJson, mustCtl } from "../../support/ctl.ts";
import { inline, loggedResource } from "../../support/inline.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { mustRun, scratch } from "../../support/programs.ts";
import { test } from "../../support/scenario.ts";

/** Applies the cluster module as a root module, as its owner did before CAPTF. Returns the state file. */
async function plainApply(runtime, cluster) {
  const { sandbox } = cluster.ns;
  const cwd = scratch("plain");
  cpSync(join(sandbox.modules, "cluster"), cwd, { recursive: true });
  const unset = [
    "captf_contract",
    "captf_cluster",
    "captf_object",
    "captf_tags",
    "control_plane_endpoint",
    "kubernetes_version",
    "cluster_network",
  ];
  const values = {
    ...Object.fromEntries(unset.map((name) => [name, null])),
    control_plane_initialized: false,
    cloud: cluster.cloud,
  };
  writeFileSync(join(cwd, "terraform.tfvars.json"), JSON.stringify(values));
  const env = { CHECKPOINT_DISABLE: "1" };
  await mustRun([runtime, "init", `-plugin-dir=${sandbox.home.path("provider-mirror")}`], { cwd, env });
  await mustRun([runtime, "apply", "-auto-approve"], { cwd, env });
  return join(cwd, "terraform.tfstate");
}

describe.concurrent.each(["tofu", "terraform"])("state push under %s", (runtime) => {
  test("adopts what a plain apply made, and the next plan is empty", async () => {
    const cluster = await (await TestNamespace.create(runtime)).cluster({
      metadata: { annotations: { "captf.io/hold": "" } },
    });
    const { ns } = cluster;
    await cluster.reaches("ApplyJobSucceeded", "Held");
    const file = await plainApply(runtime, cluster);
    expect(await mustCtl(ns, ["state", "push", "c", "-f", file, "--yes", "--wait"])).toContain(
      "The state gains:\n  + local_file.network\n",
    );
    expect(await mustCtl(ns, ["state", "list", "c"])).toContain("module.role.local_file.network\n");
    await mustCtl(ns, ["run", "c", "drift", "--yes", "--wait"]);
    expect((await cluster.condition("DriftDetected")).reason).toBe("NoDrift");
    expect(await cluster.jobs("apply")).toEqual([]);

    await mustCtl(ns, ["run", "c", "retry", "--yes", "--wait"]);
    await cluster.ready();
    expect(await mustCtl(ns, ["logs", "c", "--op", "apply"])).toContain("No changes.");
    expect(cluster.cloudLog()).toEqual(["network"]);
    await cluster.destroy();
    expect(cluster.has("network")).toBe(false);
  });

  test("keeps what a killed apply made, which is not made again after the retry", async () => {
    const ns = await TestNamespace.create(runtime);
    await ns.externalCluster();
    const hcl = `${loggedResource("disk")}
      resource "terraform_data" "server" {
        depends_on = [terraform_data.disk]
        provisioner "local-exec" {
          working_dir = var.cloud
          command     = "echo server >> cloud.log; touch at-create; while [ -e hold-create ]; do sleep 0.1; done"
        }
      }`;
    const machine = await ns.machine({ spec: inline(ns, "machine", hcl), files: ["hold-create"] });
    const { pid } = await machine.runnerAt("create");
    await machine.until("the disk to be stored", async () => (await machine.state()).resources >= 1);
    process.kill(pid, "SIGKILL");
    await machine.reaches("ApplyJobSucceeded", "ApplyOutcomeUnknown");
    machine.remove("hold-create");

    const cwd = scratch("import");
    const file = join(cwd, "terraform.tfstate");
    writeFileSync(file, await mustCtl(ns, ["state", "pull", "tm/m"]));
    mkdirSync(join(cwd, "role"));
    writeFileSync(join(cwd, "main.tf"), 'module "role" { source = "./role" }');
    writeFileSync(join(cwd, "role/main.tf"), 'resource "terraform_data" "server" {}');
    const env = { CHECKPOINT_DISABLE: "1" };
    await mustRun([runtime, "init"], { cwd, env });
    await mustRun([runtime, "import", "module.role.terraform_data.server", "found"], { cwd, env });
    await mustCtl(ns, ["state", "push", "tm/m", "-f", file, "--yes", "--wait"]);
    // A push also holds the next apply.
    await machine.annotate({ "captf.io/hold": null });
    await machine.reaches("ApplyJobSucceeded", "ApplyOutcomeUnknown");
    expect(await machine.jobs("apply")).toHaveLength(1);

    await mustCtl(ns, ["run", "tm/m", "retry", "--yes", "--wait"]);
    await machine.ready();
    expect(machine.cloudLog()).toEqual(["disk", "server"]);
  });
});

describe.concurrent("the state", () => {
  test("is edited by rm, read by the other commands, and pushed back from a pulled copy", async () => {
    const machine = await loneMachine();
    const { ns } = machine;
    await machine.ready();
    const [original] = await serials(machine);
    const pulled = await mustCtl(ns, ["state", "pull", "tm/m"]);
    expect(pulled).toBe((await machine.state()).raw.toString());
    const listed = async (...flags) => (await mustCtl(ns, ["state", "list", "tm/m", ...flags])).trim().split("\n");
    const all = await listed();
    expect(all).toEqual(
      ["local_file.first", "local_file.second", "terraform_data.gate"].map((name) => `module.role.${name}`),
    );
    const disturb = () => machine.annotate({ touched: crypto.randomUUID() });

    let address = "local_file.first";
    await checkWrite(ns, ["state", "rm", "tm/m", address], {
      reason: "StateEdited",
      written: async () => !(await listed()).includes(`module.role.${address}`),
      disturb,
      again() {
        address = "terraform_data.gate";
        return ["state", "rm", "tm/m", `module.role.${address}`];
      },
    });
    expect([machine.has("first"), await listed("--serial", String(original))]).toEqual([true, all]);
    expect(await ctlJson(ns, ["state", "diff", "tm/m", "--from", String(original)])).toMatchObject({
      added: [],
      removed: ["module.role.local_file.first", "module.role.terraform_data.gate"],
    });
    expect((await ctlJson(ns, ["state", "backups", "tm/m"])).backups.at(-1)).toMatchObject({
      serial: original,
      resources: 3,
    });

    const file = join(scratch(), "saved.tfstate");
    writeFileSync(file, `\ufeff${pulled.replaceAll("\n", "\r\n")}`);
    await checkWrite(ns, ["state", "push", "tm/m", "-f", file], {
      reason: "StatePushed",
      written: async () => (await listed()).length === 3,
      disturb,
      again: async () => void (await mustCtl(ns, ["state", "rm", "tm/m", address, "--yes", "--wait"])),
    });
    await mustCtl(ns, ["run", "tm/m", "retry", "--yes", "--wait"]);
    await machine.destroy();
    expect([machine.has("first"), machine.cloudLog()]).toEqual([false, ["first", "second"]]);
  });

  test.each([
    ["", "JSON"],
    ['{"version": 4, "serial": 1, "lineage": "l", "resources": [{"mode": "managed"', "JSON"],
    ['{"version": 3, "serial": 1, "lineage": "l", "modules": []}', "version"],
    ['{"serial": 1, "lineage": "l", "encrypted_data": "x", "encryption_version": "v0"}', "encrypted"],
    ['{"format_version": "1.0", "values": {}}', "state pull"],
  ])("file %j is refused in one line", async (content, cause) => {
    const ns = await TestNamespace.create();
    const file = join(scratch(), "bad.tfstate");
    writeFileSync(file, content);
    const result = await ctl(ns, ["state", "push", "c", "-f", file, "--yes"]);
    expect(result).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(/^captf: cannot push [^\n]+\n$/) });
    expect([result.stderr, readFileSync(file, "utf8")]).toEqual([expect.stringContaining(cause), content]);
  });
});
