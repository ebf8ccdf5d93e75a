import { expect, test } from "bun:test";
import { GROUP } from "../../../lib/api/kinds.ts";
import { timestamp } from "../../../lib/encoding/text.ts";
import { controlPlaneAdapter } from "../../../lib/kinds/control-plane.ts";
import { readDrivenValues } from "../../../lib/kinds/inputs.ts";
import { poolAdapter } from "../../../lib/kinds/pool.ts";
import { controlPlaneWait, reportedVersion } from "../../../lib/kinds/versions.ts";
import { wait } from "../../../lib/workspace/decide/decision.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { kindStatusOf, readOutputs } from "../../../lib/workspace/outputs/read.ts";
import { updateRecord } from "../../../lib/workspace/record/update.ts";
import { outputSecretUpdate } from "../../../lib/workspace/resources/output-secret.ts";
import { statusOf } from "../../../lib/workspace/status/index.ts";
import { HEALTHY, IS, merge, NOW, readState, settled } from "../../support/snapshots.ts";

const kubeconfig = (user = { token: "the-token" }, server = "https://h") =>
  JSON.stringify({
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "c" } }],
    clusters: [{ name: "c", cluster: { server } }],
    users: [{ name: "c", user }],
  });
const OUTPUTS = {
  health: HEALTHY,
  control_plane_endpoint: { host: "h", port: 1 },
  kubernetes_version: "1.33",
  kubeconfig: kubeconfig(),
};
const withOutputs = (outputs) => ({ state: readState({ outputs: { ...OUTPUTS, ...outputs } }) });
const controlPlane = (...changes) =>
  merge(settled(controlPlaneAdapter), { object: { spec: { version: "v1.33.2" } } }, withOutputs({}), ...changes);
const expiring = (seconds) => withOutputs({ kubeconfig_expires_at: timestamp(NOW + seconds * 1000) });
const after = (seconds) => ({ now: NOW + seconds * 1000 });

test.each([
  ["1.33", "v1.33.2", "v1.33.2"],
  ["1.33.2-gke.100", "v1.33.2", "v1.33.2"],
  ["v1.33.1", "v1.33.2", "v1.33.1"],
  ["1.32", "v1.33.2", "v1.32.0"],
  ["1.33", undefined, "v1.33.0"],
])("the output %s, when %s was applied, is the version %s", (given, applied, reported) =>
  expect(reportedVersion(given, applied)).toBe(reported),
);

test.each([
  ["v1.33.2", "v1.33.2", undefined, true],
  ["v1.33.2", "v1.33.2", "v1.33.2", false],
  ["v1.33.9", "v1.33.2", "v1.33.2", false],
  ["v1.33.9", "v1.33.9", "v1.33.2", true],
  ["v1.34.0", "v1.33.2", "v1.33.2", true],
  ["v1.9.0", "v1.34.0", "v1.33.2", false],
  [undefined, "v1.34.0", "v1.33.2", false],
])("a pool of %s, whose control plane is to run %s and runs %s, waits: %p", (version, wanted, running, waits) => {
  const owners = {
    cluster: { spec: { controlPlaneRef: { apiGroup: GROUP, kind: "TerraformControlPlane", name: "cp" } } },
    owner: { spec: { version } },
    controlPlane: { spec: { version: wanted }, status: { version: running } },
  };
  expect(controlPlaneWait(owners) !== undefined).toBe(waits);
});

test.each([
  [{ kubeconfig: kubeconfig({ "client-key": "/the-token" }) }, "it uses client-key"],
  [{ kubeconfig: kubeconfig(undefined, "http://the-token") }, "https://"],
  [{ kubeconfig: "the-token: [" }, "not a kubeconfig"],
  [{ kubeconfig: "the-token" }, "not a kubeconfig"],
  [{ kubeconfig: "a".repeat(70_000) }, "above the limit"],
  [{ kubernetes_version: "latest" }, "kubernetes_version is invalid"],
  [{ kubeconfig_expires_at: "tomorrow" }, "RFC 3339"],
  [{ control_plane_endpoint: null }, "set the output control_plane_endpoint"],
])("unfit outputs (%#) are named, quote nothing, and store nothing", (outputs, cause) => {
  const snapshot = controlPlane(withOutputs(outputs));
  const parsed = readOutputs(snapshot);
  expect(parsed.validity.message).toContain(cause);
  expect(parsed.validity.message).not.toContain("the-token");
  expect(outputSecretUpdate(snapshot, parsed)).toBeUndefined();
});

test("the version stays until an apply of the new one has succeeded", () => {
  const upgrading = [{ object: { spec: { version: "v1.33.5" } }, record: { memory: { version: "v1.33.2" } } }];
  const version = (...changes) => statusOf(controlPlane(...upgrading, ...changes), wait("UpToDate", "")).version;
  expect([version(IS.edited), version(IS.failed, withOutputs({ kubernetes_version: "1.34" })), version()]).toEqual([
    "v1.33.2",
    "v1.33.2",
    "v1.33.5",
  ]);
});

const RENEWS = "start KubeconfigRenewalDue";
const waitingForWorkers = [IS.deleting, { owners: { owner: undefined, dependents: 1 } }];

test.each([
  ["that does not expire", [after(600)], "wait UpToDate"],
  ["before half of its lifetime", [expiring(900), after(440)], "wait UpToDate"],
  ["after half of its lifetime", [expiring(900), after(500)], RENEWS],
  ["beside new inputs", [expiring(900), after(500), IS.edited], RENEWS],
  ["beside a waiting plan", [expiring(900), after(500), IS.edited, IS.blocked], RENEWS],
  ["beside a hold", [expiring(900), after(500), IS.edited, IS.held], RENEWS],
  ["beside a drift check", [expiring(900), IS.overdue], RENEWS],
  ["while the deletion waits", [expiring(900), after(500), ...waitingForWorkers], RENEWS],
  [
    "when the destroy is due",
    [expiring(900), after(500), IS.deleting, { owners: { owner: undefined } }],
    "start Deleting",
  ],
  ["that expired during the apply", [expiring(-5)], RENEWS],
  ["that a refresh brought expired", [expiring(-5), { record: { last: { operation: "refresh" } } }], "wait UpToDate"],
  ["under a foreign lock", [expiring(900), after(500), IS.locked, ...waitingForWorkers], "wait DependentsExist"],
])("a kubeconfig %s", (_name, changes, expected) => {
  const decision = decide(controlPlane(...changes));
  expect(`${decision.do} ${decision.reason}`).toBe(expected);
});

test.each([
  ["that will expire", [expiring(900)], NOW + 900_000],
  ["that will expire in a pause", [expiring(900), { paused: true }], NOW + 900_000],
  ["that has expired", [expiring(900), after(900)], undefined],
  ["with no expiry", [], undefined],
])("when the status next changes, with a kubeconfig %s", (_name, changes, time) => {
  expect(kindStatusOf(controlPlane(...changes)).changesAt).toBe(time);
});

test("a deletion that waits is woken for the renewal", () => {
  expect(decide(controlPlane(expiring(900), ...waitingForWorkers)).until).toBeWithin(NOW + 450_000, NOW + 495_001);
});

test.each([
  ["is missing", [], true],
  ["differs", [{ storedSecrets: new Map([["c-kubeconfig", { owned: true, checksum: "" }]]) }], true],
  ["is another's", [{ storedSecrets: new Map([["c-kubeconfig", { owned: false, checksum: "" }]]) }], false],
  ["would get an expired kubeconfig", [expiring(-1)], false],
  [
    "would get a restored one",
    [
      {
        storedSecrets: new Map([["c-kubeconfig", { owned: true, checksum: "" }]]),
        record: { last: { operation: "restore" } },
      },
    ],
    false,
  ],
])("a Secret that %s is written: %#", (_name, changes, written) => {
  const snapshot = controlPlane(...changes);
  expect(outputSecretUpdate(snapshot, readOutputs(snapshot)) !== undefined).toBe(written);
});

test("a pool that had no version still scales while its first one waits", async () => {
  const managed = {
    owners: {
      cluster: { spec: { controlPlaneRef: { apiGroup: GROUP, kind: "TerraformControlPlane", name: "cp" } } },
      controlPlane: { metadata: {}, spec: { version: "v1.33.2" }, status: { version: "v1.33.2" } },
    },
  };
  const before = merge(settled(poolAdapter), managed);
  const spec = { version: "v1.34.0", replicas: 3, bootstrap: { dataSecretName: "data" } };
  const pool = merge(before, { record: updateRecord(before).record, owners: { owner: { spec } } });
  const reader = { bootstrapSecret: async () => ({ data: { value: "" } }) };
  expect(await readDrivenValues(reader, pool, pool.record)).toMatchObject({ kubernetes_version: null, replicas: 3 });
  expect(pool.heldInput.reason).toBe("WaitingForControlPlane");
});
