import { describe, expect } from "bun:test";
import { userRoles } from "../../../lib/install/roles.ts";
import { RBAC_API } from "../../../lib/kube/builtin.ts";
import { applyAll, parseManifests } from "../../../lib/kube/manifests.ts";
import { BULKY } from "../../support/backups.ts";
import { ctl, mustCtl, userWith } from "../../support/ctl.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { CAPTF, mustRun, run } from "../../support/programs.ts";
import { test } from "../../support/scenario.ts";

const printed = async (...flags) => parseManifests(await mustRun([CAPTF, "ctl", "install", ...flags]));
const named = (manifests) => manifests.map(({ kind, metadata }) => `${kind}/${metadata.name}`);

describe.concurrent("install", () => {
  test("adds what each option names, and checks the image and the manager's flags", async () => {
    const plain = named(await printed());
    const added = async (flag) => named(await printed(flag)).filter((name) => !plain.includes(name));
    expect(plain.filter((name) => /Webhook|Certificate|Secret/.test(name))).toEqual([]);
    expect(await added("--network-policy")).toEqual(["NetworkPolicy/captf-manager"]);
    expect(await added("--monitoring")).toEqual(
      expect.arrayContaining(["PodMonitor/captf", "PrometheusRule/captf", "ConfigMap/captf-dashboard"]),
    );
    const capiVerbs = async (...flags) =>
      (await printed(...flags))
        .find(({ metadata }) => metadata.name === "captf-capi")
        .rules.flatMap(({ verbs }) => verbs);
    expect(await capiVerbs()).not.toContain("approve");
    expect(await capiVerbs("--topology-approve")).toContain("approve");

    const { spec } = (await printed("--image=r.test/captf:v1", "--", "--watch-filter=$(HOME)")).find(
      ({ kind }) => kind === "Deployment",
    );
    expect(spec.template.spec.containers).toMatchObject([
      { image: "r.test/captf:v1", args: ["manager", "--leader-elect", "--watch-filter=$$(HOME)"] },
    ]);
    for (const flags of [
      ["--image", "two words"],
      ["--", "--no-such"],
    ])
      expect(await run([CAPTF, "ctl", "install", ...flags])).toMatchObject({ code: 2, stdout: "" });
  });

  test("has roles that allow the commands which the docs list for each, and no more", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.cluster(BULKY);
    await cluster.ready();
    await applyAll(ns.kube, userRoles());
    const as = async (name) => {
      const env = await userWith(ns, name, []);
      const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: `captf-${name}` };
      const subjects = [{ kind: "ServiceAccount", ...ns.key(name) }];
      await ns.apply(RBAC_API, "RoleBinding", { name: roleRef.name }, { roleRef, subjects });
      return env;
    };
    const [viewer, editor, approver] = [await as("viewer"), await as("editor"), await as("approver")];
    const may = async (user, ...lines) => {
      for (const line of lines)
        expect([line, await ctl(ns, line.split(" "), user)]).toMatchObject([line, { code: 0, stderr: "" }]);
    };
    const mayNot = async (user, line) =>
      expect((await ctl(ns, line.split(" "), user)).stderr).toMatch(/forbidden|needs the RBAC verb/);

    await may(viewer, "status", "explain c", "plan c", "history c", "logs c", "state backups c");
    await mayNot(viewer, "run c drift --yes");
    await may(
      editor,
      "run c refresh --yes --wait",
      "suspend c --yes",
      "resume c --yes",
      "retain c --yes",
      "cancel c --yes",
      "run c retry --yes --wait",
      "mode c Manual --yes",
    );
    await cluster.setVariables({ note: "reviewed" });
    await cluster.offered();
    await mayNot(editor, "approve c --yes");
    await mayNot(editor, "mode c Automatic --yes");
    await may(approver, "approve c --yes --wait");
    await mayNot(approver, "mode c Automatic --yes");
    for (const user of [viewer, editor, approver]) await mayNot(user, "state pull c");
    expect(await mustCtl(ns, ["state", "pull", "c"])).toContain("reviewed");
  });
});
