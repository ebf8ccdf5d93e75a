import { describe, expect } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CONTROLLER_METRICS } from "../../../lib/catalog/controller-metrics.ts";
import { parseYaml } from "../../../lib/kube/manifests.ts";
import { requestToken } from "../../../lib/kube/token-request.ts";
import { seriesOf } from "../../support/coverage.ts";
import { LEADER_FLAGS, startManager } from "../../support/manager.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { ROOT, run, scratch } from "../../support/programs.ts";
import { NO_PROMTOOL, startPrometheus } from "../../support/prometheus.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");
const RULES = parseYaml(read("monitoring/rules.yaml"))[0].groups[0].rules;
const SECURE = ["--insecure-diagnostics=false"];

async function tokenOf(ns, name, allowed) {
  await ns.apply("v1", "ServiceAccount", { name });
  if (allowed) {
    const [api, metadata] = ["rbac.authorization.k8s.io", { name: `${ns.namespace}-scrape`, namespace: undefined }];
    await ns.apply(`${api}/v1`, "ClusterRole", metadata, {
      rules: [{ nonResourceURLs: ["/metrics"], verbs: ["get"] }],
    });
    const binding = {
      roleRef: { apiGroup: api, kind: "ClusterRole", name: metadata.name },
      subjects: [{ kind: "ServiceAccount", ...ns.key(name) }],
    };
    await ns.apply(`${api}/v1`, "ClusterRoleBinding", metadata, binding);
  }
  return requestToken(ns.kube, ns.key(name), {});
}

describe.concurrent("diagnostics", () => {
  test("are served over HTTPS, only to a token that has the right, and /readyz waits for the caches", async () => {
    const ns = await TestNamespace.create("unmanaged");
    const [scraper, stranger] = [await tokenOf(ns, "scraper", true), await tokenOf(ns, "stranger", false)];
    using proxy = new FaultyProxy(ns.sandbox, "manager");
    const listed = Promise.withResolvers();
    proxy.intercept = async (_request, { pathname }) => (pathname.endsWith("/pods") ? listed.promise : undefined);
    await using manager = await startManager(
      ns,
      [...SECURE, "--tls-min-version=VersionTLS13"],
      proxy.kubeconfig,
      [],
      async (health) => {
        const status = (path) =>
          fetch(`http://${health}${path}`).then(
            (answer) => answer.status,
            () => undefined,
          );
        expect([await until("the probes", () => status("/healthz")), await status("/readyz")]).toEqual([200, 503]);
        listed.resolve();
      },
    );
    const scrape = async (token, scheme = "https") => {
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      const answer = await fetch(`${scheme}://${manager.diagnostics}/metrics`, {
        headers,
        tls: { rejectUnauthorized: false },
      });
      return [answer.status, (await answer.text()).includes("captf_build_info")];
    };
    expect([await scrape(), await scrape("made-up"), await scrape(stranger)]).toEqual([
      [401, false],
      [401, false],
      [403, false],
    ]);
    await expect(scrape(scraper, "http")).rejects.toThrow();
    const handshake = (version) =>
      run(["openssl", "s_client", "-connect", manager.diagnostics, version], { input: "" });
    expect((await handshake("-tls1_2")).stderr).toContain("alert protocol version");
    expect(await handshake("-tls1_3")).toMatchObject({ code: 0, stdout: expect.stringContaining("TLSv1.3") });
    const reviews = () => proxy.requests.filter((request) => request.includes("tokenreviews")).length;
    const before = reviews();
    for (let times = 0; times < 3; times++) expect(await scrape(scraper)).toEqual([200, true]);
    expect(reviews() - before).toBe(1);
  });

  test("count exactly what happened", async () => {
    const ns = await TestNamespace.create("unmanaged");
    await using manager = await startManager(ns, [...LEADER_FLAGS, "--state-backups=1"]);
    const [C, OP] = ['kind="TerraformCluster"', (op) => `kind="TerraformCluster",op="${op}"`];
    expect(seriesOf(await manager.metrics()).get(`captf_jobs_total{${OP("apply")},result="failed"}`)).toBe(0);
    const cluster = await ns.cluster({ files: ["hold-create"] });
    await cluster.runnerAt("create");
    expect(seriesOf(await manager.metrics()).get(`captf_jobs_active{${OP("apply")}}`)).toBe(1);
    cluster.remove("hold-create");
    await cluster.ready();
    await cluster.setVariables({ name: "two" });
    await cluster.annotate({ "captf.io/approve-destructive-plan": (await cluster.offered()).planHash });
    await cluster.ready();
    cluster.remove("network");
    await cluster.check("drift");
    await cluster.annotate({ "captf.io/restore-state": "999" });
    await cluster.reaches("RestoreJobSucceeded", "RestoreBackupNotFound");

    const text = await until("the count of the missing backup", () =>
      manager.metrics().then((all) => /not_found"\} 1/.test(all) && all),
    );
    const expected = {
      [`captf_jobs_total{${OP("apply")},result="succeeded"}`]: 2,
      [`captf_jobs_total{${OP("apply")},result="blocked"}`]: 1,
      [`captf_jobs_total{${OP("drift")},result="succeeded"}`]: 1,
      [`captf_jobs_active{${OP("apply")}}`]: 0,
      [`captf_job_errors_total{${OP("apply")},error_kind="blocked",step="none"}`]: 1,
      [`captf_job_attempts_sum{${OP("apply")}}`]: 2,
      [`captf_job_queue_seconds_count{${OP("apply")}}`]: 3,
      [`captf_job_step_duration_seconds_count{${OP("apply")},step="apply"}`]: 2,
      [`captf_resources_changed_total{${OP("apply")},action="add"}`]: 5,
      [`captf_resources_changed_total{${OP("apply")},action="destroy"}`]: 1,
      [`captf_drift_resources_total{${C},action="add"}`]: 1,
      [`captf_reconcile_op_decisions_total{${OP("drift")},reason="Requested"}`]: 1,
      [`captf_inputs_hash_changes_total{${C}}`]: 1,
      [`captf_destructive_plan_approvals_consumed_total{${C}}`]: 1,
      [`captf_state_backups_total{${C},result="taken"}`]: 3,
      [`captf_state_backups_total{${C},result="pruned"}`]: 1,
      [`captf_state_restores_total{${C},result="not_found"}`]: 1,
      [`captf_lock_force_unlocks_total{${C}}`]: 0,
    };
    const series = seriesOf(text);
    expect(Object.fromEntries(Object.keys(expected).map((name) => [name, series.get(name)]))).toEqual(expected);
    expect(Object.keys(CONTROLLER_METRICS).filter((name) => !new RegExp(`^${name}`, "m").test(text))).toEqual([]);
    expect(text.match(/^# HELP captf_\w+ (?!\[ALPHA\] ).*/gm)).toBeNull();

    expect(manager.log()).toMatch(
      new RegExp(`Decided object=TerraformCluster/${ns.namespace}/c .*reason=AwaitingApproval`),
    );
  });

  test.skipIf(NO_PROMTOOL)("pass promtool check metrics", async () => {
    const machine = await loneMachine();
    await machine.ready();
    const input = await machine.ns.sandbox.metrics();
    expect(await run(["promtool", "check", "metrics"], { input })).toEqual({ code: 0, stdout: "", stderr: "" });
  });

  test("give every query of the dashboard a result, and every alert a value, on a real Prometheus", async () => {
    const ns = await TestNamespace.create("unmanaged");
    await using manager = await startManager(ns, SECURE);
    await using prometheus = await startPrometheus(manager.diagnostics, await tokenOf(ns, "scraper", true));
    await ns.controlPlane();
    await (await ns.cluster()).ready();
    const queries = JSON.parse(read("monitoring/dashboard.json")).panels.flatMap(({ targets }) =>
      targets.map(({ expr }) => expr),
    );
    for (const query of queries) {
      const ask = () => prometheus.query(query.replaceAll("$__rate_interval", "5m").replaceAll("$namespace", ".*"));
      await until(
        query,
        async () => (await ask().catch(() => ({}))).data?.result.length > 0,
        async () => JSON.stringify(await ask()),
      );
    }
    for (const { alert, expr } of RULES) {
      expect(await prometheus.query(expr), alert).toMatchObject({ status: "success", data: { result: [] } });
      for (const selector of expr
        .match(/(captf|workqueue|controller_runtime)_\w+(\{[^}]*\})?/g)
        .filter((each) => !/op="drift"|outcome_unknown|state_store/.test(each))) {
        expect((await prometheus.query(selector)).data.result.length, selector).toBeGreaterThan(0);
      }
    }
  });
});

describe.concurrent("the alerts", () => {
  const KIND = { kind: "TerraformCluster" };
  const OBJECT = { ...KIND, namespace: "ns", name: "it" };
  const CONTROL_PLANE = { ...OBJECT, kind: "TerraformControlPlane" };
  const slow = (metric, labels, fast) => [
    [`${metric}_bucket`, { ...labels, le: "10" }, fast],
    [`${metric}_bucket`, { ...labels, le: "3600" }, "0+10x400"],
    [`${metric}_bucket`, { ...labels, le: "+Inf" }, "0+10x400"],
  ];
  const waits = (reason) => (values) => [["captf_reconcile_op_decisions_total", { ...KIND, reason }, values]];

  // For each alert: its series given the values, the labels it fires with, the minute to look, and values that must and must not fire it.
  const CASES = {
    CAPTFJobsFailing: [
      (values) => [["captf_jobs_total", { ...KIND, op: "apply", result: "failed" }, values]],
      { ...KIND, op: "apply" },
      20,
      "0 1 2 3x30",
      "0 1 2x30",
    ],
    CAPTFDestroyStuck: [
      (values) => [["captf_jobs_total", { ...KIND, op: "destroy", result: "deadline" }, values]],
      KIND,
      85,
      "0 1x60 2x60",
      "0 1x120",
    ],
    CAPTFApplyOutcomeUnknown: [
      (values) => [["captf_apply_outcome_unknown", OBJECT, values]],
      OBJECT,
      8,
      "1x10",
      "1 _x10",
    ],
    CAPTFStateStoreLagging: [
      (values) => [["captf_state_store_lag_seconds", {}, values]],
      {},
      15,
      "0+60x20",
      "0+60x6 0x14",
    ],
    CAPTFStateUnreadable: [
      (values) => [["captf_state_read_errors_total", { ...KIND, reason: "lost" }, values]],
      { ...KIND, reason: "lost" },
      5,
      "0 1x10",
      "0x10",
    ],
    CAPTFStateUnusable: [waits("StateUnusable"), KIND, 70, "0+1x100", "0+1x20 20x100"],
    CAPTFControlPlaneNotReady: [
      (values) => [
        ["captf_ready", CONTROL_PLANE, values],
        ["captf_last_success_timestamp_seconds", { ...CONTROL_PLANE, op: "apply" }, "0x30"],
        ["captf_ready", { ...CONTROL_PLANE, name: "never-applied" }, "0x30"],
      ],
      CONTROL_PLANE,
      25,
      "0x30",
      "0x10 1 0x20",
    ],
    CAPTFDriftLasting: [(values) => [["captf_drift_detected", OBJECT, values]], OBJECT, 125, "1x130", "1x60 0 1x70"],
    CAPTFForceUnlocked: [
      (values) => [["captf_lock_force_unlocks_total", KIND, values]],
      KIND,
      70,
      "0x30 1x50",
      "0 1x80",
    ],
    CAPTFQueueSlow: [
      (values) => slow("workqueue_queue_duration_seconds", { controller: "terraformmachine" }, values),
      { controller: "terraformmachine" },
      30,
      "0x40",
      "0+10x40",
    ],
    CAPTFReconcileErrors: [
      (values) => [
        ["controller_runtime_reconcile_errors_total", { controller: "terraformmachine" }, values],
        ["controller_runtime_reconcile_errors_total", { controller: "namespace" }, "0+60x40"],
      ],
      { controller: "terraformmachine" },
      30,
      "0+7x40",
      "0+5x40",
    ],
    CAPTFJobSlow: [
      (values) => [
        ...slow("captf_job_duration_seconds", { ...KIND, op: "apply", result: "succeeded" }, values),
        ...slow("captf_job_duration_seconds", { ...KIND, op: "apply", result: "deadline" }, "0x100"),
      ],
      { ...KIND, op: "apply" },
      40,
      "0x100",
      "0+10x100",
    ],
    CAPTFJobsSlowToStart: [(values) => slow("captf_job_queue_seconds", {}, values), {}, 30, "0x40", "0+10x40"],
    CAPTFStateNearLimit: [(values) => [["captf_state_bytes", OBJECT, values]], OBJECT, 20, "7000000x30", "2000000x30"],
    CAPTFInputsNearLimit: [(values) => [["captf_inputs_bytes", OBJECT, values]], OBJECT, 20, "950000x30", "800000x30"],
    CAPTFNoRecentCheck: [
      (values) => [
        ["captf_last_success_timestamp_seconds", { ...OBJECT, op: "drift" }, "0x400"],
        ["captf_last_success_timestamp_seconds", { ...OBJECT, op: "apply" }, values],
      ],
      OBJECT,
      390,
      "0x400",
      "0+60x400",
    ],
    CAPTFPlanAwaitingApproval: [waits("AwaitingApproval"), KIND, 250, "0+1x300", "0+1x120 120x200"],
  };

  test("each have a case here and a runbook", () => {
    expect(RULES.map(({ alert }) => alert)).toEqual(Object.keys(CASES));
    for (const { alert, annotations } of RULES) {
      expect(annotations.runbook_url).toBe(`docs/guides/runbooks.md#${alert.toLowerCase()}`);
      expect(read("docs/guides/runbooks.md")).toContain(`\n## ${alert}\n`);
    }
  });

  test.skipIf(NO_PROMTOOL)("fire when they should and not otherwise, by promtool test rules", async () => {
    const tests = RULES.flatMap(({ alert, labels, annotations }) => {
      const [seriesFor, own, minute, firing, quiet] = CASES[alert];
      const summary = annotations.summary.replace(/\{\{ \$labels\.(\w+) \}\}/g, (_, label) => own[label]);
      const fired = { exp_labels: { ...own, ...labels }, exp_annotations: { ...annotations, summary } };
      return [
        [firing, [fired]],
        [quiet, []],
      ].map(([values, exp_alerts]) => ({
        interval: "1m",
        input_series: seriesFor(values).map(([name, tags, points]) => ({
          series: `${name}{${Object.entries(tags).map(([key, value]) => `${key}="${value}"`)}}`,
          values: points,
        })),
        alert_rule_test: [{ eval_time: `${minute}m`, alertname: alert, exp_alerts }],
      }));
    });
    const file = join(scratch(), "tests.json");
    writeFileSync(
      file,
      JSON.stringify({ rule_files: [join(ROOT, "monitoring/rules.yaml")], evaluation_interval: "1m", tests }),
    );
    const { code, stdout, stderr } = await run(["promtool", "test", "rules", file]);
    expect(stdout + stderr).toContain("SUCCESS");
    expect(code).toBe(0);
  });
});
