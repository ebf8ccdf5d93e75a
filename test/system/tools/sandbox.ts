import { describe, expect } from "bun:test";
import { copyFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loneMachine } from "../../support/namespace.ts";
import { CAPTF, mustRun, run, scratch } from "../../support/programs.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";

async function processesNaming(text) {
  return (await mustRun(["ps", "-A", "-ww", "-o", "args="])).split("\n").filter((line) => line.includes(text));
}

describe.concurrent("the sandbox", () => {
  test("demo provisions and destroys the example, and leaves no process and no file", async () => {
    const TMPDIR = scratch("demo");
    const { code, stdout, stderr } = await run([CAPTF, "ctl", "sandbox", "demo"], { env: { TMPDIR } });
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    expect(new Set(stdout.match(/\S+(?= +Ready\.$)/gm))).toEqual(
      new Set(["tc/demo", "tm/demo-control-plane-0", "tm/demo-worker-0", "tm/demo-worker-1"]),
    );
    expect(stdout).toMatch(/found 1 to add[\s\S]*network \(replace\)[\s\S]*The approved plan was applied/);
    expect(stdout).toEndWith("Everything is destroyed, and the files are gone.\n");
    expect([await processesNaming(TMPDIR), readdirSync(TMPDIR)]).toEqual([[], []]);
  });

  test("lets a running apply save its state on down, and comes back with it", async () => {
    await using sandbox = await Sandbox.start();
    const { directory } = sandbox.home;
    const up = [CAPTF, "ctl", "sandbox", "up", "--dir", directory, "--modules", sandbox.modules];
    expect((await run(up)).stderr).toContain("a sandbox is already running");
    expect(Object.keys(sandbox.home.read().pids)).toHaveLength(6);
    const machine = await loneMachine(sandbox, { files: ["hold-create"] });
    await machine.runnerAt("create");
    await sandbox.down();
    expect(await processesNaming(directory)).toEqual([]);

    machine.remove("hold-create");
    await mustRun(up);
    machine.kube = sandbox.home.kube();
    await machine.ready();
    expect(machine.cloudLog()).toEqual(["first", "second"]);
  });

  test("goes on starting pods after its executable has been replaced", async () => {
    const binary = join(scratch("binary"), "captf");
    copyFileSync(CAPTF, binary);
    await using sandbox = await Sandbox.start([], [], {}, binary);
    rmSync(binary);
    copyFileSync(CAPTF, binary);
    const machine = await loneMachine(sandbox);
    await machine.ready();
    expect(machine.cloudLog()).toEqual(["first", "second"]);
  });

  test("does not end a process that has since been given one of its numbers", async () => {
    const bystander = Bun.spawn(["sleep", "600"]);
    const directory = scratch();
    const description = { server: "", modules: "", runtime: "", pids: { etcd: bystander.pid }, births: { etcd: "1" } };
    writeFileSync(join(directory, "sandbox.json"), JSON.stringify(description));
    expect(await mustRun([CAPTF, "ctl", "sandbox", "down", "--dir", directory])).toContain("No sandbox is running");
    bystander.kill("SIGUSR1");
    await bystander.exited;
    expect(bystander.signalCode).toBe("SIGUSR1");
  });
});

// The loader and /proc are Linux's, and so is every node that a runner is delivered to.
test.skipIf(process.platform !== "linux")("the runner's copy of itself starts through its own loader", async () => {
  const bin = scratch("bin");
  await mustRun([CAPTF, "runner", `--install=${bin}`]);
  const loader = [join(bin, "ld.so"), "--library-path", bin];
  expect(await mustRun([...loader, join(bin, "captf"), "--version"])).toStartWith("captf ");
  const resolved = (await mustRun([...loader, "--list", join(bin, "captf")])).match(/(?<==> )\S+/g);
  expect(resolved.filter((path) => !path.startsWith(bin))).toEqual([]);
});
