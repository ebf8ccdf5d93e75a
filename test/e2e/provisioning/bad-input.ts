import { describe, expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePorts } from "../../../lib/sandbox/processes.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { CAPTF, run, scratch } from "../../support/programs.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";
import { noise } from "../../support/states.ts";

async function expectOneLine(args, code, message, options = {}) {
  const result = await run([CAPTF, ...args], options);
  expect(result).toEqual({ code, stdout: "", stderr: expect.stringMatching(/^captf: [^\n]+\n$/) });
  expect(result.stderr).toContain(message);
}

describe.concurrent("the command line", () => {
  test.each([
    [[], "a command is needed"],
    [["mananger"], 'unknown command "mananger"'],
    [["crds", "--output=json"], "unknown flag --output; see: captf crds --help"],
    [["crds", "extra"], 'unexpected argument "extra"'],
    [["manager", "--sync-period", "10"], '--sync-period takes a duration above zero, such as 30s or 1h30m, not "10"'],
    [["manager", "--runner-events=no"], "--runner-events takes true or false"],
    [["manager", "--leader-elect-renew-deadline=20s"], "must be above the renew deadline"],
    [["manager", "--kubeconfig"], "--kubeconfig needs a value"],
    [["ctl", "sandbox", "up", "--runtime", "pulumi"], "--runtime takes tofu or terraform"],
    [["ctl", "sandbox", "up", "--", "--no-such"], "unknown flag --no-such; see: captf manager --help"],
    [["manager", "--\u001b[31m"], "unknown flag --\\u001b[31m"],
  ])("%j is bad usage", (args, message) => expectOneLine(args, 2, message));

  test("prints the version and the help", async () => {
    expect((await run([CAPTF, "--version"])).stdout).toMatch(/^captf \d+\.\d+\.\d+ \(\w+\)\n$/);
    const help = await run([CAPTF, "ctl", "sandbox", "up", "--help"]);
    expect([help.code, help.stdout]).toEqual([0, expect.stringContaining("--capi-crds")]);
  });

  test("is not steered by a .env or a bunfig.toml in the working directory", async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, ".env"), "KUBECONFIG=/from/dotenv\n");
    writeFileSync(join(cwd, "bunfig.toml"), 'preload = ["./absent.ts"]\n');
    await expectOneLine(["manager"], 1, "no cluster to reach", { cwd });
  });

  test("names a kubeconfig that is missing or broken, and a server that does not answer", async () => {
    const file = join(scratch(), "config");
    const manager = ["manager", "--kubeconfig", file];
    await expectOneLine(manager, 1, `cannot read the kubeconfig ${file}`);
    writeFileSync(file, "users:\n- token: [the-secret\n");
    await expectOneLine(manager, 1, "is not valid YAML");
    const server = `https://127.0.0.1:${freePorts(1)[0]}`;
    writeFileSync(
      file,
      `current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\nclusters: [{name: a, cluster: {server: "${server}"}}]\n`,
    );
    await expectOneLine(manager, 1, `cannot reach the API server at ${server}`);
  });

  test.each([
    ["--job-defaults", "resources: {limit: {}}", "resources.limit is not a field of spec.jobs"],
    ["--job-defaults", "activeDeadlineSeconds: soon", "activeDeadlineSeconds: Invalid input"],
    ["--job-defaults", "env: [{name: TF_CLI_ARGS}]", "env may not set TF_CLI_ARGS"],
    ["--job-defaults", "securityContext: {privileged: yes}", "may not add privileges"],
    ["--ca-bundle", "no certificate", "holds no PEM certificate"],
  ])("names the fault in %s: %s", (flag, content, message) => {
    const file = join(scratch(), "file");
    writeFileSync(file, content);
    return expectOneLine(["manager", flag, file], 1, message);
  });

  test("says what to install when the sandbox finds no programs and no conda", async () => {
    const env = { PATH: scratch(), XDG_CACHE_HOME: scratch() };
    await expectOneLine(["ctl", "sandbox", "up", "--dir", scratch()], 1, "install micromamba, and CAPTF will fetch", {
      env,
    });
  });

  test("names a missing CRD, and a sandbox without Cluster API waits for it", async () => {
    await using sandbox = await Sandbox.start(["--no-capi", "--no-node"]);
    expect(Object.keys(sandbox.home.read().pids).sort()).toEqual([
      "etcd",
      "kube-apiserver",
      "kube-controller-manager",
      "manager",
    ]);
    const manager = [
      "manager",
      "--kubeconfig",
      sandbox.home.kubeconfig(),
      "--runner-image=any",
      "--health-addr=0",
      "--diagnostics-address=0",
    ];
    await expectOneLine(manager, 1, "clusters.cluster.x-k8s.io (v1beta2) is missing; install Cluster API");
    await sandbox.kubectl(["delete", "crd", "terraformmachines.infrastructure.cluster.x-k8s.io"]);
    await expectOneLine(
      manager,
      1,
      "terraformmachines.infrastructure.cluster.x-k8s.io (v1alpha1) is missing; install it with: captf crds",
    );
  });
});

describe.concurrent("an object", () => {
  test("whose image has no module says so, and goes without a destroy", async () => {
    const machine = await loneMachine("tofu", { spec: { source: { image: "sandbox.local/empty:v1" } } });
    expect((await machine.reaches("ApplyJobSucceeded", "ImageInvalid")).message).toContain("The image has no module");
    expect((await machine.get()).status.lastRun.error.kind).toBe("image-layout");
    await machine.destroy();
    expect(await machine.events("Destroyed")).toEqual([]);
  });

  test.each([
    [{ addresses: [{ type: "the-value", address: "a" }] }, "OutputsInvalid", "addresses[0].type"],
    [{ provider_id: "the-value".repeat(60) }, "OutputsInvalid", "provider_id"],
    [{ health: { state: "the-value", healthy: true } }, "OutputsInvalid", "health.state"],
    [{ failure_domain: "the-value" }, "FailureDomainMismatch", "failure_domain"],
  ])("with the outputs %j is not provisioned, and is still destroyed", async (outputs, reason, named) => {
    const machine = await loneMachine("tofu", { variables: { outputs }, owner: { failureDomain: "asked" } });
    const { message } = await machine.reaches("OutputsValid", reason);
    expect(message).toContain(named);
    expect(message).not.toContain("the-value");
    const { spec, status } = await machine.get();
    expect([spec.providerID, status.initialization, status.addresses]).toEqual([undefined, undefined, undefined]);
    await machine.destroy();
    expect(machine.has("first")).toBe(false);
  });

  test("with oversized inputs starts no Job and keeps its recorded ones, and the largest that fit are applied", async () => {
    const ns = await TestNamespace.create();
    const source = (bytes, seed) => ns.secret("bulk", { note: noise(bytes, seed) }, { "captf.io/variables": "true" });
    await source(10, 0);
    const cluster = await ns.cluster({
      spec: { source: { image: "sandbox.local/bulky:v1" }, variablesFrom: [{ secretRef: { name: "bulk" } }] },
      files: ["bulk"],
    });
    await cluster.ready();
    for (const seed of [1, 2]) {
      await source(745_000, seed);
      await cluster.event("JobSucceeded", seed + 1);
    }
    await source(760_000, 3);
    expect((await cluster.reaches("ApplyJobSucceeded", "InputsTooLarge")).message).toContain("the limit is 1000000");
    expect(await cluster.jobs()).toHaveLength(3);
    await cluster.destroy();
    await cluster.event("Destroyed");
    expect(await cluster.secretNames()).toEqual([]);
  });
});
