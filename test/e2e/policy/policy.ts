import { ANNOTATION } from "../../../lib/api/keys.ts";
import { API_VERSION, terraformPolicies } from "../../../lib/api/kinds.ts";
import { timestamp } from "../../../lib/encoding/text.ts";
import { applyAll } from "../../../lib/kube/manifests.ts";
import { ctl, ctlJson, mustCtl } from "../../support/ctl.ts";
import { startManager } from "../../support/manager.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { applyRemedy, editor, explained } from "../../support/remedies.ts";
import { afterScenario, test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

/** Covers one namespace, since the sandbox is shared. */
function policyIn(ns) {
  const metadata = { name: ns.namespace };
  afterScenario(() => ns.kube.delete(terraformPolicies, metadata));
  const selector = { matchLabels: { "kubernetes.io/metadata.name": ns.namespace } };
  return {
    set: (spec) =>
      applyAll(ns.kube, [
        {
          apiVersion: API_VERSION,
          kind: terraformPolicies.kind,
          metadata,
          spec: { namespaces: { selector }, ...spec },
        },
      ]),
    reaches: (reason) =>
      until(`the policy to be ${reason}`, async () => {
        const { status } = await ns.kube.get(terraformPolicies, metadata);
        return status?.conditions[0].reason === reason && status;
      }),
  };
}

const rule = (name, action, when, more = {}) => ({ name, action, when, message: `Because of ${name}.`, ...more });
const MAKES_FILE = 'plan.resource_changes.exists(r, r.type == "local_file" && "create" in r.change.actions)';

test("a machine's first apply is held by a broken rule, denied without a leak, and then approved", async () => {
  const ns = await TestNamespace.create("terraform");
  const policy = policyIn(ns);
  const never = { matchExpressions: [{ key: "tier", operator: "In" }] };
  await expect(policy.set({ objectSelector: never })).rejects.toThrow("In and NotIn need values");
  const secret = "plan.variables.bootstrap_data.value";
  await policy.set({
    rules: [
      rule("broken", "Warn", `plan.variables[${secret}] == 1`),
      rule("files", "RequireApproval", `${MAKES_FILE} && has(plan.configuration) && object.kind == "TerraformMachine"`),
    ],
  });
  await ns.externalCluster();
  const machine = await ns.machine();
  const failed = await machine.reaches("ApplyJobSucceeded", "PolicyFailed");
  expect(failed.message).toContain(`broken of the policy ${ns.namespace} cannot be evaluated: when: No such key: ***.`);
  expect((await policy.reaches("RuleFailed")).failures).toEqual([
    { namespace: ns.namespace, object: "terraformmachine/m", rule: "broken" },
  ]);
  expect((await ctlJson(ns, ["doctor"])).findings).toContainEqual(
    expect.objectContaining({ status: "fail", subject: `terraformpolicy/${ns.namespace}` }),
  );

  await applyRemedy(machine, "PolicyFailed", {
    env: editor("s/action: Warn/action: Deny/; s/\\] == 1/] == 1 || true/"),
  });
  await machine.reaches("ApplyJobSucceeded", "PolicyDenied");
  await policy.reaches("PolicyValid");
  const { deniedPlan, plan } = (await machine.get()).status;
  expect([plan, deniedPlan.verdicts.map(({ action }) => action)]).toEqual([undefined, ["Deny", "RequireApproval"]]);
  expect(await mustCtl(ns, ["plan", "tm/m"])).toMatch(/local_file.first will be created[\s\S]*Deny: \S+\/broken/);
  expect(await ctl(ns, ["approve", "tm/m", "--yes"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no approval overrides"),
  });
  await machine.annotate({ [ANNOTATION.approvePlan]: deniedPlan.planHash });
  await machine.until(
    "the approval to go",
    async () => !(await machine.get()).metadata.annotations[ANNOTATION.approvePlan],
  );

  await applyRemedy(machine, "PolicyDenied", { pick: /terraformpolicy/, env: editor("s/action: Deny/action: Warn/") });
  await machine.reaches("ApplyJobSucceeded", "PlanAwaitingApproval");
  expect([machine.cloudLog(), (await machine.events("PolicyDenied")).length]).toEqual([[], 2]);
  expect(await mustCtl(ns, ["approve", "tm/m", "--yes"])).toMatch(/The rule broken of the policy \S+ warns/);
  await machine.ready();
  expect((await machine.event("PolicyWarning")).message).toEndWith("warns: Because of broken.");
  expect([machine.cloudLog(), (await machine.events("JobCreated")).length]).toEqual([["first", "second"], 4]);
  const visible = JSON.stringify([await machine.get(), await machine.events(), await machine.logs()]);
  expect(visible).not.toContain(btoa("#cloud-config\ntoken: the-bootstrap-token\n"));
});

test("a freeze holds an apply and says until when, and a bad window holds it and says why", async () => {
  const ns = await TestNamespace.create();
  const policy = policyIn(ns);
  const begins = new Date(Math.floor(Date.now() / 3_600_000) * 3_600_000);
  const freeze = { name: "today", type: "Freeze", schedule: `0 ${begins.getUTCHours()} * * *`, duration: "3h" };
  await policy.set({ windows: [{ ...freeze, timeZone: "Mars/Olympus" }], rules: [rule("typo", "Warn", "plann.x")] });
  const cluster = await ns.cluster();
  expect((await cluster.reaches("ApplyJobSucceeded", "PolicyFailed")).message).toContain("Mars/Olympus is not known");
  expect((await policy.reaches("PolicyInvalid")).conditions[0].message).toMatch(
    /typo does not compile.*plann.*Olympus/,
  );

  await policy.set({ windows: [freeze] });
  const { next, chain } = await explained(cluster, "WaitingForChangeWindow");
  const opens = timestamp(begins.getTime() + 3 * 3_600_000);
  expect(chain).toMatchObject([{ waitsFor: "time", message: expect.stringContaining(`until ${opens}`) }]);
  expect([next.at, await cluster.jobs()]).toEqual([opens, []]);

  await policy.set({ windows: [{ ...freeze, type: "Allow" }] });
  await cluster.ready();
});

test("a manager that may no longer read the policies starts no apply", async () => {
  const ns = await TestNamespace.create("unmanaged");
  using proxy = new FaultyProxy(ns.sandbox, "manager");
  await using manager = await startManager(ns, [], proxy.kubeconfig);
  await until("the manager", () => manager.log().includes("Started"));
  proxy.intercept = async (_request, url) =>
    url.pathname.endsWith("/terraformpolicies")
      ? Response.json({ message: 'cannot list resource "terraformpolicies"' }, { status: 403 })
      : undefined;
  const cluster = await ns.cluster();
  expect((await cluster.reaches("ApplyJobSucceeded", "JobRejected")).message).toContain(
    "TerraformPolicies cannot be read",
  );
  expect(await cluster.jobs()).toEqual([]);
});
