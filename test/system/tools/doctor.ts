import { describe, expect } from "bun:test";
import { join } from "node:path";
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { LABEL } from "../../../lib/api/keys.ts";
import { API_VERSION, GROUP, identities } from "../../../lib/api/kinds.ts";
import { VERSION } from "../../../lib/api/version.ts";
import { createCtl } from "../../../lib/ctl/context.ts";
import { DOCTOR_CHECKS, runDoctorChecks } from "../../../lib/ctl/doctor/index.ts";
import { apiManifests } from "../../../lib/install/index.ts";
import { managerRbac } from "../../../lib/install/manager-rbac.ts";
import { CAPI_GROUP } from "../../../lib/kinds/capi.ts";
import { leases, secrets } from "../../../lib/kube/builtin.ts";
import { servedResources } from "../../../lib/kube/discovery.ts";
import { applyAll, parseYaml, resourceOf } from "../../../lib/kube/manifests.ts";
import { microTime, resource } from "../../../lib/kube/resource.ts";
import { publishManagerInfo } from "../../../lib/observe/manager-info.ts";
import { minimalCapiCrds } from "../../../lib/sandbox/capi/crds.ts";
import { compress } from "../../../lib/state/codec.ts";
import { tryLock, unlockState } from "../../../lib/state/lock.ts";
import { partSecret, statePartMeta } from "../../../lib/state/parts.ts";
import { DEFAULT_SETTINGS } from "../../../lib/workspace/default-settings.ts";
import { jobName, stateName } from "../../../lib/workspace/resources/names.ts";
import { ctl, ctlJson, kubeconfigOf, mustCtl, onTerminal, shell, userWith } from "../../support/ctl.ts";
import { LEADER_FLAGS, startManager } from "../../support/manager.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { scratch } from "../../support/programs.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";
import { stateText } from "../../support/states.ts";
import { until } from "../../support/until.ts";

const HOME = "captf-system";
const MIB = 1024 * 1024;
const definitions = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
const NO_SECRETS = [
  [["infrastructure.cluster.x-k8s.io", "cluster.x-k8s.io", "coordination.k8s.io"], ["*"], ["get", "list"]],
];

const lineOf = ({ status, subject, message }) => `${status} ${subject ? `${subject}: ` : ""}${message}`;
const linesOf = ({ findings }, name) => findings.filter(({ check }) => check === name).map(lineOf);
const statuses = ({ findings }) =>
  Object.fromEntries(
    [...Map.groupBy(findings, ({ check }) => check)].map(([check, own]) => [
      check,
      own.map(({ status }) => status).join(),
    ]),
  );
const every = (status) => ({
  ...Object.fromEntries(Object.keys(DOCTOR_CHECKS).map((check) => [check, status])),
  // These sandboxes have no state store.
  store: status === "ok" ? "warn" : status,
});

/** Runs doctor until one check says what is expected, and returns that finding. */
async function says(ns, name, pattern, { env = {} } = {}) {
  let report = { findings: [] };
  const finding = await until(
    `${name} to say ${pattern}`,
    async () => {
      report = await ctlJson(ns, ["doctor"], env);
      return report.findings.find((found) => found.check === name && pattern.test(lineOf(found)));
    },
    async () => report.findings.map(lineOf).join("\n"),
  );
  expect(finding.next === undefined).toBe(finding.status === "ok");
  return finding;
}

/** The report on a workstation whose clock is ahead. */
function later(ns, milliseconds) {
  const connection = { kubeconfig: kubeconfigOf(ns), "all-namespaces": false, output: "json" };
  return runDoctorChecks({ ...createCtl(connection, "captf ctl"), now: () => Date.now() + milliseconds });
}

async function follow(ns, { next }) {
  expect(await shell(ns, next.command)).toMatchObject({ code: 0 });
}

describe.concurrent("doctor", () => {
  test("passes a healthy cluster, and tells a user without rights what was not seen", async () => {
    const ns = await TestNamespace.create("unmanaged", { namespace: "doctor-healthy" });
    await using _manager = await startManager(ns, LEADER_FLAGS);
    const cluster = await ns.cluster({ files: ["hold-create"] });
    await cluster.runnerAt("create");
    const busy = await ctlJson(ns, ["doctor"]);
    expect(statuses(busy)).toEqual({ ...every("ok"), move: "warn" });
    expect(linesOf(busy, "move")).toEqual(["warn Not now: a Job is running for tc/c."]);
    const reader = await userWith(ns, "reader", NO_SECRETS, { clusterWide: true });
    await says(ns, "locks", /^unknown tc\/c: .* you may not get pods/, { env: reader });

    cluster.remove("hold-create");
    await cluster.ready();
    await says(ns, "move", /^ok clusterctl move is safe now/);
    const { code, stdout } = await ctl(ns, ["doctor", "-o", "yaml"]);
    const [report] = parseYaml(stdout);
    expect([code, statuses(report)]).toEqual([0, every("ok")]);
    expect(report).toMatchObject({ namespace: ns.namespace, summary: { ok: 12, warn: 1, fail: 0, unknown: 0 } });
    expect(Object.keys(report)).toEqual(["server", "namespace", "observedAt", "summary", "findings"]);
    expect(linesOf(report, "versions")[0]).toContain(`manager ${VERSION}, Kubernetes v1.`);
    expect(statuses(await later(ns, 3_600_000)).manager).toBe("ok");

    await says(ns, "states", /^ok /, { env: reader });
    const unseen = { crds: "unknown", policies: "unknown", rbac: "unknown", move: "unknown" };
    expect(statuses(await ctlJson(ns, ["doctor"], reader))).toEqual({ ...every("ok"), ...unseen });
    const nobody = await userWith(ns, "nobody", []);
    expect(statuses(await ctlJson(ns, ["doctor"], nobody))).toEqual({
      ...every("unknown"),
      versions: "ok",
      capi: "ok",
    });
    const screen = await (await onTerminal(ns, ["doctor"], nobody)).end();
    expect(screen.code).toBe(0);
    expect(screen.text).toContain("\x1b[32mok");
    expect(screen.text.split("\n").filter((line) => Bun.stringWidth(line) > 80)).toEqual([]);

    expect(await ctl(ns, ["doctor"], { KUBECONFIG: kubeconfigOf(ns, { token: "expired" }) })).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/^captf: .* log in again\n$/),
    });
  });

  test("finds a manager that has stopped, and the objects that it has not seen", async () => {
    const ns = await TestNamespace.create("unmanaged", { namespace: "doctor-stopped" });
    await says(ns, "manager", /^fail No manager has announced itself for doctor-stopped/);
    await using manager = await startManager(ns, LEADER_FLAGS);
    await says(ns, "manager", /^ok The manager of doctor-stopped has a leader/);
    await manager.kill();
    expect(linesOf(await later(ns, 3_600_000), "manager")).toEqual([
      expect.stringMatching(/^fail .* has no leader: its Lease \S+ was last renewed \d+m ago/),
    ]);
    await ns.kube.delete(leases, { namespace: HOME, name: "captf-manager-doctor-stopped" });
    await says(ns, "manager", /^fail .* nobody holds its Lease/);
    await ns.cluster();
    await says(ns, "objects", /^warn No manager has seen the current spec of tc\/c/);
    expect(statuses(await later(ns, 61_000)).objects).toBe("fail");
    expect((await ctl(ns, ["doctor"])).code).toBe(1);
  });

  test("finds an identity that cannot be used, also without reading its Secret", async () => {
    const ns = await TestNamespace.create();
    const identity = { name: ns.namespace };
    await says(ns, "manager", /^unknown .* holds no Lease/);
    await ns.kube.patch(secrets, ns.key("credentials"), { data: null });
    await says(ns, "identities", /^warn identity\/\S+ Its Secret \S+ has no keys/);
    await ns.kube.patch(identities, identity, { spec: { secretRef: { name: "other" } } });
    const { next } = await says(ns, "identities", /^fail identity\/\S+ Its Secret \S+other does not exist/);
    const env = await userWith(ns, "reader", NO_SECRETS, { clusterWide: true });
    await says(ns, "identities", /^fail .* does not exist/, { env });
    await follow(ns, { next: { command: `echo TOKEN=t | ${next.command.replace("<FILE>", "/dev/stdin")}` } });
    await says(ns, "identities", /^ok \S+ can be used, with 1 Secret in place/, { env });

    await ns.kube.patch(identities, identity, { spec: { allowedNamespaces: null } });
    await (await ns.cluster()).reaches("IdentityAllowed", "NamespaceNotAllowed");
    await says(ns, "identities", /^warn identity\/\S+ No namespace may use it/);
    const tenant = await userWith(ns, "tenant", NO_SECRETS);
    await says(ns, "identities", /^fail No Job starts for tc\/c. .* does not allow/, { env: tenant });
    await until("its finalizer", async () => (await ns.kube.get(identities, identity)).metadata.finalizers);
    await ns.kube.delete(identities, identity);
    await says(ns, "identities", /^warn identity\/\S+ It is being deleted/);
  });

  test("finds locks, large and damaged states, and a state that a move would leave", async () => {
    const ns = await TestNamespace.create("unmanaged", { namespace: "doctor-states" });
    const { kube } = ns;
    const { ref, key, resource: kind } = await ns.cluster();
    const lock = (Who, age) => tryLock(kube, ref, { ID: "id", Who, Created: new Date(Date.now() - age) }, "job");
    await lock(`captf@${jobName(ref, "apply", 1, "run")}-abcde`, 0);
    await says(ns, "locks", /^warn tc\/c: The pod \S+ has ended and left its lock/);
    await unlockState(kube, ref, "id");
    await lock("alice@laptop", 0);
    await says(ns, "locks", /^warn tc\/c: Locked by alice@laptop for \d+s/);
    await unlockState(kube, ref, "id");
    await lock("alice@laptop", 3 * 3_600_000);
    const { next } = await says(ns, "locks", /^fail tc\/c: Locked by alice@laptop for 3h/);
    await follow(ns, { next: { command: `${next.command} --yes` } });
    await says(ns, "locks", /^ok /);

    const store = (packed) => kube.apply(secrets, partSecret(statePartMeta(ref, 0), packed));
    await store(await compress(stateText({ padding: "x".repeat(50 * MIB) })));
    await says(ns, "states", /^warn tc\/c: Its state takes 50.0 MiB of 64.0 MiB/);
    await store(await compress(stateText({ padding: "x".repeat(60 * MIB) })));
    await says(ns, "states", /^fail tc\/c: Its state takes 60.0 MiB/);
    await store(Buffer.from("not gzip"));
    await says(ns, "states", /^fail tc\/c: Its state is not a complete gzip stream/);
    const env = await userWith(ns, "tenant", NO_SECRETS);
    await says(ns, "states", /^unknown tc\/c: .* you may not get secrets/, { env });
    const stateBackups = [{ serial: 1, takenAt: "2030-01-01T00:00:00Z", bytes: 7 * MIB }];
    await kube.patch(kind, key, { status: { observedStateSerial: 1, stateBackups } }, "status");
    await says(ns, "states", /^warn tc\/c: Its state takes 7.0 MiB compressed, and may be near/, { env });

    await kube.patch(secrets, ns.key(stateName(ref)), { metadata: { labels: { [LABEL.move]: null } } });
    await follow(ns, await says(ns, "move", /^warn Not now: a move would leave the state's Secret/));
    expect(linesOf(await ctlJson(ns, ["doctor"]), "move")).toEqual([
      "warn Not now: provisioning has not ended for tc/c.",
    ]);
  });

  test("finds variables that a move would leave", async () => {
    const ns = await TestNamespace.create("unmanaged", { namespace: "doctor-variables" });
    const labels = { [LABEL.variables]: "true" };
    for (const name of ["used", "unused"]) await ns.secret(name, { size: "2" }, labels);
    await ns.apply("v1", "ConfigMap", { name: "used", labels });
    const variablesFrom = [{ secretRef: { name: "used" } }, { configMapRef: { name: "used" }, optional: true }];
    await ns.cluster({ spec: { variablesFrom } });
    for (const kind of ["Secret", "ConfigMap"])
      await follow(ns, await says(ns, "move", new RegExp(`leave the variables in the ${kind} used behind`)));
    expect(linesOf(await ctlJson(ns, ["doctor"]), "move")).toEqual([
      "warn Not now: provisioning has not ended for tc/c.",
    ]);
  });

  test("leads from an empty cluster to a whole installation", async () => {
    await using sandbox = await Sandbox.start(["--no-capi", "--no-manager", "--no-node"]);
    const { kube } = sandbox;
    const bare = { sandbox, kube, namespace: "default" };
    for (const one of [...apiManifests(), ...managerRbac().slice(2)]) await kube.delete(resourceOf(one), one.metadata);
    await until("the CRDs to go", async () => (await kube.list(definitions, {})).items.length === 0);
    const empty = await ctl(bare, ["doctor", "-A", "-o", "json"]);
    const failing = { crds: "fail", policies: "fail", capi: "fail", manager: "fail", rbac: "fail" };
    expect([empty.code, empty.stderr]).toEqual([1, ""]);
    expect(statuses(JSON.parse(empty.stdout))).toEqual({ ...every("ok"), ...failing });

    await follow(bare, await says(bare, "crds", /^fail Missing: crd\/terraformclusters, .* and \d+ more/));
    await applyAll(kube, [...minimalCapiCrds(), ...managerRbac()]);
    await says(bare, "capi", /^ok \S+ is served/);
    await kube.delete(definitions, { name: "machinepools.cluster.x-k8s.io" });
    await says(bare, "capi", /^ok .* lacks MachinePool, which nothing here needs/);
    expect(statuses(await ctlJson(bare, ["doctor"]))).toEqual({ ...every("ok"), manager: "fail" });

    const role = managerRbac().find(({ kind }) => kind === "ClusterRole");
    const rules = role.rules.map((rule) => (rule.resources[0] === "jobs" ? { ...rule, verbs: ["get", "list"] } : rule));
    await applyAll(kube, [{ ...role, rules }]);
    await says(bare, "rbac", /^fail \S+captf-manager: It may not watch\/create\/patch\/delete jobs\.$/);

    const crd = { name: "terraformmachines.infrastructure.cluster.x-k8s.io" };
    await kube.patch(definitions, crd, { metadata: { labels: { "cluster.x-k8s.io/v1beta2": null, team: "a" } } });
    await says(bare, "crds", /^fail crd\/terraformmachines: .* in the label cluster.x-k8s.io\/v1beta2/);
    await kube.patch(definitions, crd, { spec: { names: { shortNames: ["other"] } } });
    await says(bare, "crds", /^fail crd\/terraformmachines: .* in spec.names.shortNames\[0\]/);
    const binding = apiManifests().at(-1);
    await kube.patch(resourceOf(binding), binding.metadata, { spec: { validationActions: ["Audit"] } });
    await follow(bare, await says(bare, "policies", /^fail binding\/\S+ .* in spec.validationActions\[0\]/));
    expect(statuses(await ctlJson(bare, ["doctor"]))).toMatchObject({ crds: "ok", policies: "ok" });

    const card = (scope, rest) =>
      publishManagerInfo(kube, HOME, { version: VERSION, scope, settings: DEFAULT_SETTINGS, ...rest });
    const stray = await TestNamespace.create(sandbox, { namespace: "stray" });
    await stray.apply(API_VERSION, "TerraformMachinePool", { name: "p" }, { spec: { source: { image: "m:v1" } } });
    await says(stray, "capi", /^fail .* lacks MachinePool\.$/);
    await card({ namespace: "default" }, { version: "9.0.0", user: "alice", leaderLease: "gone" });
    await kube.patch(resourceOf(binding), binding.metadata, { spec: { validationActions: ["Audit"] } });
    const skewed = await ctlJson(bare, ["doctor", "-A"]);
    expect(statuses(skewed)).toMatchObject({ versions: "warn", policies: "warn", manager: "fail", rbac: "unknown" });
    expect(linesOf(skewed, "objects")).toEqual(["fail No manager serves stray/tmp/p."]);

    await card({}, { leaderLease: "live" });
    const spec = { holderIdentity: "it", leaseDurationSeconds: 3600, renewTime: microTime(Date.now()) };
    await kube.create(leases, { metadata: { namespace: HOME, name: "live" }, spec });
    await follow(bare, await says(bare, "manager", /^warn .* Another serves its objects/));
    expect(statuses(await ctlJson(bare, ["doctor"]))).toMatchObject({ versions: "ok", manager: "ok" });

    // As the first release installed it, whose roles do not name these kinds either.
    for (const kind of ["terraformcontrolplanes", "terraformcontrolplanetemplates"]) {
      await kube.delete(definitions, { name: `${kind}.${GROUP}` });
      await until("the CRD to go", async () => !(await servedResources(kube, API_VERSION)).includes(kind));
    }
    await says(bare, "crds", /^fail Missing: crd\/terraformcontrolplanes/);
    const older = ["terraformclusters", "terraformmachines", "terraformmachinepools", "clusters"];
    const viewer = await userWith(stray, "viewer", [[[GROUP, CAPI_GROUP], older, ["list"]]]);
    for (const env of [{}, viewer]) expect((await ctl(stray, ["status"], env)).stdout).toContain("tmp/p");
    const recipient = await identityToRecipient(await generateX25519Identity());
    await mustCtl(bare, ["export", "-A", "-f", join(scratch("vault"), "all.age"), "--recipient", recipient]);

    await kube.patch(definitions, crd, { metadata: { finalizers: ["example.test/keep"] } });
    await kube.delete(definitions, crd);
    await says(bare, "crds", /^fail crd\/terraformmachines: It is being deleted/);
  });
});
