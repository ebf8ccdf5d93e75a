import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../../lib/api/version.ts";
import { DOCTOR_CHECKS } from "../../../lib/ctl/doctor/index.ts";
import { moveBlockerOf } from "../../../lib/ctl/doctor/move.ts";
import { asUnknown } from "../../../lib/ctl/doctor/result.ts";
import { checkStateSize } from "../../../lib/ctl/doctor/states.ts";
import { compareVersions } from "../../../lib/ctl/doctor/versions.ts";
import { customResourceDefinitions } from "../../../lib/install/crds.ts";
import { ApiError, Unreachable } from "../../../lib/kube/errors.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { statusOf } from "../../../lib/workspace/status/index.ts";
import { ROOT } from "../../support/programs.ts";
import { IS, LOST, merge, settled } from "../../support/snapshots.ts";

const MIB = 1024 * 1024;

test.each([
  ["v1.29.15", [VERSION], "fail"],
  ["v1.30.0-eks-1a2b", [VERSION], "ok"],
  ["v1.100.0+k3s1", [], "ok"],
  ["v1.34.3", [VERSION, "9.0.0"], "warn"],
])("Kubernetes %s with the managers %j is %s", (server, managers, status) => {
  expect(compareVersions(server, managers)).toMatchObject([{ status }]);
});

test.each([
  [47.9, 23.9, []],
  [48, 1, ["warn Its state takes 48.0 MiB of 64.0 MiB."]],
  [58, 25, ["fail Its state takes 58.0 MiB of 64.0 MiB."]],
  [33, 24, ["warn Its state takes 24.0 MiB of 32.0 MiB compressed."]],
  [50, 29, ["fail Its state takes 29.0 MiB of 32.0 MiB compressed."]],
])("a state of %d MiB that packs to %d gives %j", (raw, packed, expected) => {
  expect(checkStateSize(raw * MIB, packed * MIB, "").map(({ status, message }) => `${status} ${message}`)).toEqual(
    expected,
  );
});

test.each([
  ["at rest", [], undefined],
  ["running", [IS.running, IS.paused], "a Job is running for"],
  ["deleted", [IS.deleting, IS.needed], "a deletion is under way for"],
  ["without its state", [LOST.gone], "the state is unusable for"],
  ["locked", [IS.locked], "the state is locked for"],
  ["edited", [IS.edited, IS.gated], "a Job may start at any time for"],
  ["failed", [IS.failed], "a Job may start at any time for"],
  ["to be remediated", [IS.drifted, IS.remediating, IS.gated], "a Job may start at any time for"],
  ["held, and to be restored", [IS.held, IS.restoring], "a Job may start at any time for"],
  ["edited and held", [IS.edited, IS.held], undefined],
  ["edited and paused", [IS.edited, IS.paused], undefined],
])("what hinders the move of a cluster that is %s", (_name, changes, expected) => {
  const snapshot = merge(settled(), ...changes);
  expect(moveBlockerOf({ ...snapshot.object, status: statusOf(snapshot, decide(snapshot)) })).toBe(expected);
});

test("one failing request spoils only its check, but a lost connection ends the report", () => {
  const unknown = asUnknown("Not checked");
  expect(unknown(new ApiError(500, "etcd is down", "GET /"))).toMatchObject([
    { status: "unknown", message: "Not checked: etcd is down" },
  ]);
  for (const error of [new Unreachable("refused", "GET /"), new ApiError(401, "", "GET /"), new TypeError("a bug")])
    expect(() => unknown(error)).toThrow(error);
});

test("a manager of one namespace is reviewed cluster-wide for each kind that has no namespace", async () => {
  const reviewed = new Map();
  const request = async ({ body }) => {
    const { resource, namespace } = body.spec.resourceAttributes;
    reviewed.set(resource, namespace);
    return { status: { allowed: true } };
  };
  await DOCTOR_CHECKS.rbac({
    ctl: { kube: { request } },
    visibleManagers: async () => [{ scope: { namespace: "a" } }],
  });
  const kinds = customResourceDefinitions().filter(({ spec }) => reviewed.has(spec.names.plural));
  expect(kinds.length).toBeGreaterThan(0);
  expect(kinds.map(({ spec }) => [spec.names.plural, reviewed.get(spec.names.plural)])).toEqual(
    kinds.map(({ spec }) => [spec.names.plural, spec.scope === "Cluster" ? undefined : "a"]),
  );
});

test("the documentation lists the checks in their order", () => {
  const [, table] = /## The checks\n\n(.*?)\n\n/s.exec(readFileSync(join(ROOT, "docs/guides/doctor.md"), "utf8"));
  const listed = table.split("\n").flatMap((row) => row.split("|")[1].match(/(?<=`)\w+(?=`)/g) ?? []);
  expect(listed).toEqual(Object.keys(DOCTOR_CHECKS));
});
