import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { CONDITIONS, newCondition } from "../../../lib/catalog/conditions.ts";
import { causeOf, WAITS_FOR } from "../../../lib/ctl/cause.ts";
import { targetOf } from "../../../lib/ctl/refs.ts";
import { REMEDIES, remediesFor } from "../../../lib/ctl/remedies/index.ts";
import { clusterAdapter } from "../../../lib/kinds/cluster.ts";
import { ADAPTERS } from "../../../lib/kinds/index.ts";
import { machineAdapter } from "../../../lib/kinds/machine.ts";
import { suggester } from "../../../lib/term/suggest.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { statusOf } from "../../../lib/workspace/status/index.ts";
import { anySnapshot, fresh, IS, LOST, merge, settled } from "../../support/snapshots.ts";

/** The object with the status that the manager would write. */
const observed = (snapshot) => ({ ...snapshot.object, status: statusOf(snapshot, decide(snapshot)) });
const brief = (cause) => cause && `${cause.reason} ${cause.waitsFor}`;

function withConditions(findings, changes = {}) {
  const status = { observedGeneration: 1, conditions: findings, initialization: { provisioned: true } };
  return merge(fresh().object, { status }, changes);
}
const endpoint = { object: { spec: { controlPlaneEndpoint: { host: "h", port: 1 } } } };

describe("the cause in the status that the manager writes", () => {
  test.each([
    ["at rest", [], undefined],
    ["paused", [IS.paused], "Paused person"],
    ["paused and locked", [IS.paused, IS.locked], "Paused person"],
    ["held with an edit", [IS.held, IS.edited], "Held person"],
    ["held with nothing to do", [IS.held], undefined],
    ["blocked", [IS.edited, IS.blocked], "DestructivePlanBlocked person"],
    ["under Manual", [IS.edited, IS.blocked, IS.manual], "PlanAwaitingApproval person"],
    ["failed", [IS.failed], "ApplyFailed person"],
    ["failed and running again", [IS.failed, IS.running], undefined],
    ["denied", [IS.denied, IS.edited], "NamespaceNotAllowed person"],
    ["locked", [IS.locked], "StateLocked person"],
    ["without its state", [LOST.gone, IS.denied], "StateLost person"],
    ["gated", [IS.edited, IS.gated], "WaitingForMachineOperations members"],
    ["drifted", [IS.drifted], "DriftReported person"],
    ["deleted before its machines", [IS.deleting, IS.needed], "DependentsExist members"],
    ["deleted without inputs", [IS.deleting, IS.withoutInputs, IS.waiting], "InputsLost person"],
    [
      "deleted with a restore of no backup",
      [
        IS.deleting,
        IS.restoring,
        { state: { resources: 0 }, object: { metadata: { annotations: { "captf.io/restore-state": "9" } } } },
      ],
      "RestoreOutstanding person",
    ],
  ])("of a cluster that is %s", (_name, changes, expected) => {
    expect(brief(causeOf(clusterAdapter, observed(merge(settled(), endpoint, ...changes))))).toBe(expected);
  });

  test.each([
    ["at rest", settled(machineAdapter), undefined],
    ["not drained", merge(settled(machineAdapter), IS.deleting), "WaitingForDrain controller"],
    ["without bootstrap data", merge(fresh(machineAdapter), IS.waiting), "WaitingForBootstrapData controller"],
  ])("of a machine that is %s", (_name, snapshot, expected) => {
    expect(brief(causeOf(machineAdapter, observed(snapshot)))).toBe(expected);
  });

  test("gives no advice for kubectl on a waiting plan", () => {
    const { message } = causeOf(clusterAdapter, observed(merge(settled(), IS.edited, IS.blocked)));
    expect(message).toMatch(/^[^;]+\.$/);
    expect(message).not.toContain("kubectl");
  });

  test("is there whenever the manager waits for a person", () => {
    const NEEDY = [
      "Paused",
      "StateUnusable",
      "InputsLost",
      "AccessNotReady",
      "InputsTooLarge",
      "Held",
      "AwaitingApproval",
    ];
    const waiting = anySnapshot.filter((snapshot) => NEEDY.includes(decide(snapshot).reason));
    fc.assert(
      fc.property(waiting, (snapshot) => causeOf(snapshot.adapter, observed(snapshot)) !== undefined),
      { numRuns: 1000 },
    );
  });
});

describe("the cause", () => {
  const failed = newCondition("ApplyJobSucceeded", "ApplyFailed", "It failed.");
  const pull = newCondition("ApplyJobSucceeded", "ImagePullFailed", "No such image (Job a1). Mend it.");
  const restore = newCondition("RestoreJobSucceeded", "RestoreFailed", "");
  const running = (name) => ({ status: { activeJob: { name } } });
  test.each([
    ["of a new spec", [failed], { metadata: { generation: 2 } }, "NotObserved manager"],
    ["of an object managed elsewhere", [failed], IS.external.object, undefined],
    ["of a Job that cannot start", [pull], running("a1"), "ImagePullFailed person"],
    ["of an earlier Job", [pull], running("a"), undefined],
    ["of a restore that is asked for", [failed, restore], IS.restoring.object, "RestoreFailed person"],
    ["of a restore that was taken back", [restore], {}, undefined],
    [
      "of a deletion, which drift is not",
      [newCondition("DriftDetected", "DriftReported", "")],
      IS.deleting.object,
      undefined,
    ],
  ])("%s", (_name, findings, changes, expected) => {
    expect(brief(causeOf(clusterAdapter, withConditions(findings, changes)))).toBe(expected);
  });
});

describe("remedies", () => {
  const causes = Object.entries(CONDITIONS).flatMap(([type, { reasons }]) =>
    Object.keys(reasons).flatMap((reason) =>
      [IS.restoring.object, IS.deleting.object].flatMap(
        (changes) => causeOf(clusterAdapter, withConditions([newCondition(type, reason, "")], changes)) ?? [],
      ),
    ),
  );
  const deletionWaits = ["InputsLost", "RestoreOutstanding"].map((reason) => ({
    reason,
    message: "",
    waitsFor: "person",
  }));
  const needy = new Map(
    [...causes, ...deletionWaits].filter(({ waitsFor }) => waitsFor === "person").map((cause) => [cause.reason, cause]),
  );
  // It only repeats IdentityAllowed, which is False with it and is asked first.
  needy.delete("IdentityNotAllowed");

  test.each([...needy])("%s has one that ends it, for every kind", (_reason, cause) => {
    for (const adapter of ADAPTERS) {
      const situation = {
        target: targetOf(adapter, fresh(adapter).object),
        cause,
        suggest: suggester("captf ctl", {}),
      };
      expect(remediesFor(situation).some(({ ends }) => ends)).toBe(true);
    }
  });

  test("IdentityNotAllowed is never the cause", () => {
    fc.assert(
      fc.property(
        anySnapshot.map((snapshot) => merge(snapshot, IS.denied)),
        (snapshot) => causeOf(snapshot.adapter, observed(snapshot))?.reason !== "IdentityNotAllowed",
      ),
    );
  });

  test("every bad reason of a cluster, machine or pool is a cause or is known not to be", () => {
    const met = new Set([...causes.map(({ reason }) => reason), ...Object.keys(WAITS_FOR)]);
    const { Ready: _summary, CapacityResolved: _ofTemplates, UpToDate: _ofStores, ...own } = CONDITIONS;
    const bad = Object.values(own).flatMap(({ bad, reasons }) =>
      Object.keys(reasons).filter((key) => reasons[key] === bad),
    );
    expect(bad.filter((reason) => !met.has(reason))).toEqual([]);
  });

  test("none is for a reason that does not exist", () => {
    const known = [...causes, ...deletionWaits].map(({ reason }) => reason);
    expect(Object.keys(REMEDIES).filter((reason) => !known.includes(reason))).toEqual([
      "NotObserved",
      "WaitingForOwnerDeletion",
      "WaitingForDrain",
    ]);
  });
});
