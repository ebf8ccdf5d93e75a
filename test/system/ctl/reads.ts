import { describe, expect } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { GROUP } from "../../../lib/api/kinds.ts";
import { parseYaml } from "../../../lib/kube/manifests.ts";
import { BULKY } from "../../support/backups.ts";
import { ctl, ctlJson, kubeconfigOf, mustCtl, onTerminal, shell, userWith } from "../../support/ctl.ts";
import { startManager } from "../../support/manager.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { CAPTF, run, scratch, testEnv } from "../../support/programs.ts";
import { explained } from "../../support/remedies.ts";
import { test } from "../../support/scenario.ts";

const HELD = { metadata: { annotations: { "captf.io/hold": "" } } };
const CONTROLS = /[^\P{Cc}\n\t]|\u202e/u;

describe.concurrent("reading", () => {
  test("status --watch and logs -f follow a machine from its wait to Ready", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.cluster({ files: ["hold-create"] });
    const machine = await ns.machine({ files: ["hold-create"], variables: { script: "echo the-last-line" } });
    const watch = await onTerminal(ns, ["status", "c", "--watch"], { NO_COLOR: "1" });
    await watch.shows("waits for tc/c");
    await watch.shows("apply (");
    cluster.remove("hold-create");
    await machine.runnerAt("create");
    const log = await onTerminal(ns, ["logs", "tm/m", "-f"]);
    await log.shows("Provisioning with 'local-exec'");
    machine.remove("hold-create");
    expect(await log.end()).toEqual({ code: 0, text: expect.stringContaining("(local-exec): the-last-line") });
    await watch.shows("└─ tm/m  yes");
    const { text } = await watch.end("SIGINT");
    expect(text).not.toMatch(/\[\d+m/);
    expect(await ctl(ns, ["status"])).toMatchObject({ code: 0, stderr: "" });
  });

  test("someone who may not read Secrets sees why a cluster waits, and approves its plan", async () => {
    const ns = await TestNamespace.create();
    await ns.secret("variables", { note: "the-old-secret" }, { "captf.io/variables": "true" });
    const cluster = await ns.cluster({ spec: { variablesFrom: [{ secretRef: { name: "variables" } }] } });
    await cluster.ready();
    await ns.secret("variables", { note: "the-new-secret" }, { "captf.io/variables": "true" });
    await cluster.event("JobSucceeded", 2);
    await cluster.setVariables({ name: "two" });
    const { planHash } = await cluster.offered();

    const inputs = await mustCtl(ns, ["inputs", "c", "-o", "wide"]);
    expect(inputs).toContain('+ name = "two"\n  note = (sensitive)\n');
    expect(inputs + (await mustCtl(ns, ["inputs", "c", "-o", "json"]))).not.toContain("-secret");
    expect(await mustCtl(ns, ["plan", "c"])).toMatch(new RegExp(`must be replaced[\\s\\S]*${planHash}`));
    expect(await ctlJson(ns, ["explain", "c"])).toMatchObject({
      next: { action: "wait", operation: "apply" },
      unseen: [],
    });

    const user = await userWith(ns, "approver", [
      [[GROUP, "cluster.x-k8s.io"], ["*"], ["get", "list", "watch"]],
      [[GROUP], ["terraformclusters"], ["patch", "approve"]],
      [["", "events.k8s.io"], ["events"], ["list", "watch", "create"]],
    ]);
    expect(await ctl(ns, ["status"], user)).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("needs you: DestructivePlanBlocked"),
    });
    expect(await ctlJson(ns, ["explain", "c"], user)).toMatchObject({
      chain: [{ object: "tc/c", reason: "DestructivePlanBlocked" }],
      remedies: [{ command: "captf ctl plan tc/c" }, { command: "captf ctl approve tc/c" }],
      unseen: [expect.stringContaining("you may not")],
    });
    expect(await ctl(ns, ["state", "pull", "c"], user)).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining("ask an administrator"),
    });
    expect(await mustCtl(ns, ["approve", "c", "--yes", "--wait"], user)).toMatch(
      /local_file\.network \(replace\)[\s\S]*Not seen: the plan's text: you may not get secrets/,
    );
    expect(cluster.read("network")).toBe("two");

    const history = async (...flags) => (await ctlJson(ns, ["history", "c", ...flags], user)).events;
    expect([...new Set((await history()).map(({ source }) => source))].sort()).toEqual(["ctl", "manager", "runner"]);
    expect(await history("--reason", "approved")).toMatchObject([
      { message: expect.stringContaining(":approver ran: captf ctl approve c") },
    ]);
    expect((await history("--warnings")).map(({ reason }) => reason)).toContain("DestructivePlanBlocked");
    expect((await history("--warnings")).map(({ type }) => type)).not.toContain("Normal");
    expect([await history("--since", "1ms"), await history("--since", "1h", "--reason", "Approved")]).toEqual([
      [],
      [expect.anything()],
    ]);
  });

  test("control characters in a module's messages are shown as text", async () => {
    const message = "a\u001b[2Jb\u0007c\u009bd\u202ee";
    const script = `printf 'x\\033]0;title\\007y\\n'`;
    const machine = await loneMachine("tofu", { variables: { script } });
    await machine.ready();
    machine.write("health", JSON.stringify({ state: "degraded", healthy: false, message }));
    await machine.check("refresh");
    const commands = [
      ["status"],
      ["explain", "tm/m"],
      ["history", "tm/m"],
      ["logs", "tm/m", "--op=apply"],
      ["state", "pull", "tm/m"],
      ["status", "-oyaml"],
      ["logs", "tm/m", "--op=apply", "-ojson"],
    ];
    for (const args of commands) {
      const { text } = await (await onTerminal(machine.ns, args, { NO_COLOR: "1" })).end();
      expect([args, text]).toEqual([args, expect.stringMatching(/\[2Jb|title/)]);
      expect(text).not.toMatch(CONTROLS);
    }
  });

  test("explain says that no manager has looked, and then decides by that manager's flags", async () => {
    const ns = await TestNamespace.create("unmanaged");
    const cluster = await ns.cluster(BULKY);
    expect((await explained(cluster, "NotObserved")).remedies).toMatchObject([{ command: "captf ctl doctor" }]);
    await using _manager = await startManager(ns, ["--hold-first-apply"]);
    await cluster.reaches("ApplyJobSucceeded", "Held");
    expect(await explained(cluster, "Held")).toMatchObject({ next: { action: "wait", reason: "Held" }, unseen: [] });
  });

  test("follows kubectl's conventions, also as its plugin", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.cluster({ name: "infra", ...HELD });
    await cluster.reaches("ApplyJobSucceeded", "Held");
    const { namespace, sandbox } = ns;
    const admin = sandbox.home.kubeconfig();
    const objectOf = async (args, env = {}) => (await ctlJson(ns, args, env)).object;
    for (const ref of ["c", "tc/infra", "TerraformCluster/infra", "terraformclusters/infra", "CLUSTER/c"])
      expect(await objectOf(["explain", ref])).toBe("tc/infra");
    expect(await objectOf(["-n", namespace, "explain", "c", `--kubeconfig=${admin}`], { KUBECONFIG: "/absent" })).toBe(
      "tc/infra",
    );
    expect(await objectOf(["explain", "c"], { KUBECONFIG: `/absent:${kubeconfigOf(ns)}:${admin}` })).toBe("tc/infra");
    const [{ clusters }] = parseYaml(Buffer.from((await ctl(ns, ["status", "-A", "-o", "yaml"])).stdout));
    expect(clusters).toContainEqual(expect.objectContaining({ namespace, name: "c" }));
    for (const [args, code, cause] of [
      [["explain", "absent"], 1, "there is no Cluster absent"],
      [["explain", "pod/c"], 2, "names no object"],
      [["explain", "c", "--context", "absent"], 1, "absent"],
      [["logs", "c"], 1, "has no Job"],
      [["state", "list", "c"], 1, "does not exist"],
    ])
      expect(await ctl(ns, args)).toEqual({
        code,
        stdout: "",
        stderr: expect.stringMatching(new RegExp(`^captf: .*${cause}.*\n$`)),
      });

    const plugins = scratch("plugins");
    symlinkSync(CAPTF, join(plugins, "kubectl-captf"));
    const env = { PATH: `${plugins}:${(await testEnv()).PATH}`, KUBECONFIG: admin };
    expect((await run(["kubectl", "captf", "explain", "c", "-n", namespace], { env })).stdout).toContain(
      `  kubectl captf run tc/infra retry -n ${namespace}\n`,
    );

    const complete = async (line) => {
      const script = `source <(captf ctl completion bash); COMP_LINE='${line}' COMP_POINT=${line.length} _captf; echo "\${COMPREPLY[*]}"`;
      return (await shell(ns, 'bash -c "$SCRIPT"', { SCRIPT: script })).stdout.trim();
    };
    expect(
      await Promise.all(
        ["captf ctl expl", "captf ctl explain ", "captf ctl run c dr", "captf ctl approve c --dr"].map(complete),
      ),
    ).toEqual(["explain", "c tc/infra", "drift", "--dry-run"]);
  });
});
