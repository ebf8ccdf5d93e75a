import { describe, expect } from "bun:test";
import { GROUP } from "../../../lib/api/kinds.ts";
import { CAPI_GROUP, clusters } from "../../../lib/kinds/capi.ts";
import { ADAPTERS } from "../../../lib/kinds/index.ts";
import { Kube } from "../../../lib/kube/client.ts";
import { findApiTarget } from "../../../lib/kube/kubeconfig.ts";
import { eventOf, events, referenceTo } from "../../../lib/kube/recorder.ts";
import { ctl, ctlJson, mustCtl, onTerminal, userWith } from "../../support/ctl.ts";
import { TestNamespace, TestObject } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";

const APPROVE = "captf.io/approve-destructive-plan";
const BY = "captf.io/approved-by";
const statesOf = ({ objects }) => objects.map(({ object, state }) => `${object} ${state}`);
const reasonsOf = async (subject, ...types) =>
  Promise.all(types.map(async (type) => (await subject.condition(type)).reason));

describe.concurrent("a fleet's plans", () => {
  test("are grouped, and approved in turn in the approver's name", async () => {
    const ns = await TestNamespace.create();
    const fleet = await Promise.all(
      ["a", "b", "c", "d"].map((name) =>
        ns.create(
          new TestObject(ns, "TerraformCluster", name, clusters),
          "cluster",
          { spec: { identityRef: { name: ns.namespace } } },
          (infrastructureRef) => ({ infrastructureRef }),
          { labels: { fleet: ns.namespace, ring: name } },
        ),
      ),
    );
    const [a, b, c, d] = fleet;
    const all = ["-l", `fleet=${ns.namespace}`];
    const alice = await userWith(ns, "alice", [
      [[GROUP], ADAPTERS.map(({ resource }) => resource.plural), ["get", "list", "patch", "approve"]],
      [[CAPI_GROUP], ["clusters"], ["get", "list"]],
      [["events.k8s.io"], ["events"], ["create"]],
    ]);
    const aliceName = `system:serviceaccount:${ns.namespace}:alice`;
    const asAlice = new Kube(findApiTarget(alice.KUBECONFIG, {}), { userAgent: "test" });
    await Promise.all(fleet.map((one) => one.ready()));
    expect(await reasonsOf(a, "Reconciling", "Stalled")).toEqual(["Reconciled", "NotStalled"]);
    await Promise.all(fleet.map((one) => one.setVariables({ name: `new-${one.key.name}`, waves: one === d ? 2 : 1 })));
    const plans = await Promise.all(fleet.map((one) => one.offered()));
    expect(await reasonsOf(a, "Reconciling", "Stalled")).toEqual(["NotProgressing", "ApprovalNeeded"]);

    const { groups } = await ctlJson(ns, ["plan", "-A", ...all]);
    expect(groups.map(({ objects }) => objects.map(({ hash }) => hash))).toEqual(
      [[3], [0, 1, 2]].map((members) => members.map((index) => plans[index].planHash)),
    );
    expect(await mustCtl(ns, ["plan", "-l", "ring notin (a,d)"], alice)).toMatch(
      /2 TerraformClusters.*tc\/b, tc\/c\n/s,
    );
    expect(await ctl(ns, ["approve", "-l", "ring=none", "--yes"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no object matches"),
    });
    expect(statesOf(await ctlJson(ns, ["approve", "-l", "ring=a", "--dry-run"]))).toEqual(["tc/a untouched"]);

    expect(statesOf(await ctlJson(ns, ["run", "-A", ...all, "remediate", "--yes"]))).toEqual(
      ["a", "b", "c", "d"].map((name) => `tc/${name} skipped`),
    );

    c.write("refuse");
    const rolling = await onTerminal(ns, ["approve", ...all, "--max-parallel", "1"], { ...alice, NO_COLOR: "1" });
    await rolling.shows("[y/N]");
    await a.annotate({ touched: "yes" });
    rolling.type("y\n");
    expect(await rolling.end()).toMatchObject({
      code: 1,
      text: expect.stringContaining(
        "Done (1): tc/b\nFailed (1): tc/c\nSkipped, since changed after the preview (1): tc/a\nUntouched (1): tc/d\n",
      ),
    });
    expect([a, b, d].map((one) => one.read("network"))).toEqual(["one", "new-b", "one"]);
    expect(await mustCtl(ns, ["history", "b", "--reason", "PlanApproved"])).toContain(`Approved by ${aliceName}.`);
    expect((await b.get()).metadata.annotations).not.toContainKey(BY);

    d.write("hold-create");
    d.remove("at-create");
    const waiting = await onTerminal(ns, ["approve", "-l", "ring=d", "--yes", "--wait"], { ...alice, NO_COLOR: "1" });
    await d.runnerAt("create");
    await d.reaches("ApplyJobSucceeded", "ApplyRunning");
    expect(await reasonsOf(d, "Ready", "InputsApplied", "Reconciling", "Stalled")).toEqual([
      "Ready",
      "ApplyPending",
      "Progressing",
      "NotStalled",
    ]);
    expect(await waiting.end("SIGINT")).toMatchObject({
      code: 130,
      text: expect.stringContaining("Still running (1): tc/d"),
    });
    d.remove("hold-create");
    await d.reaches("Reconciling", "Reconciled");

    // While it is suspended, an approval stays as it was written.
    expect(statesOf(await ctlJson(ns, ["suspend", "-l", "ring in (a,c)", "--yes", "--wait"]))[0]).toBe("tc/a done");
    const object = await a.get();
    const { planHash } = plans[0];
    const signed = (user) => ({
      [APPROVE]: planHash,
      [BY]: `${user} set ${APPROVE}=${planHash} on ${object.metadata.uid}`,
    });
    const annotate = (annotations) => asAlice.patch(a.resource, a.key, { metadata: { annotations } });
    await expect(annotate(signed("bob"))).rejects.toThrow("can name only you");
    await annotate(signed(aliceName));
    await a.annotate({ [APPROVE]: null });
    await a.until("the name to be removed", async () => !(await a.get()).metadata.annotations[BY]);
    for (const [reason, controller, refusal] of [
      ["PlanApproved", "captf.io/manager", "only CAPTF's manager"],
      ["Approved", "captf.io/ctl", "only the user who writes it"],
    ]) {
      const happening = { reason, type: "Normal", note: "bob ran: captf ctl approve a" } as const;
      const event = eventOf(
        { controller, instance: "test", action: reason },
        referenceTo(a.resource, object),
        happening,
      );
      await expect(asAlice.create(events, event)).rejects.toThrow(refusal);
    }
    await annotate({ [APPROVE]: planHash });
    expect(statesOf(await ctlJson(ns, ["resume", "-l", "ring=a", "--yes"]))).toEqual(["tc/a done"]);
    expect((await a.event("PlanApproved")).message).toContain("The approver is not recorded");
    await a.ready();

    // The manager leaves an external object alone, so here the earlier name stays.
    await d.annotate({ "cluster.x-k8s.io/managed-by": "test" });
    const { uid } = (await d.get()).metadata;
    const annotations = { [APPROVE]: planHash, [BY]: `${aliceName} set ${APPROVE}=${planHash} on ${uid}` };
    await asAlice.patch(d.resource, d.key, { metadata: { annotations } });
    await d.annotate({ [APPROVE]: null });
    await expect(d.annotate({ [APPROVE]: planHash })).rejects.toThrow("still names someone");
  });
});
