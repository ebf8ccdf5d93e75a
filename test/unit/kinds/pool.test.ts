import { describe, expect, test } from "bun:test";
import { readCapacity } from "../../../lib/kinds/capacity.ts";
import { contractInputs } from "../../../lib/kinds/inputs.ts";
import { poolAdapter } from "../../../lib/kinds/pool.ts";
import { autoscalingCondition, replicasPatch } from "../../../lib/kinds/pool-autoscaling.ts";
import { locateImage } from "../../../lib/oci/location.ts";
import { loginsFor } from "../../../lib/oci/logins.ts";
import { renderInputs } from "../../../lib/workspace/inputs/render.ts";
import { readOutputs } from "../../../lib/workspace/outputs/read.ts";
import { recordAfterRun } from "../../../lib/workspace/record/after-run.ts";
import { updateRecord } from "../../../lib/workspace/record/update.ts";
import { HEALTHY, IS, merge, RUN, readState, settled } from "../../support/snapshots.ts";

const SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group";
const CLAIM = "cluster.x-k8s.io/replicas-managed-by";
const pool = (min, max, more = {}) => ({
  metadata: { name: "p", annotations: { [`${SIZE}-min-size`]: min, [`${SIZE}-max-size`]: max, ...more } },
  spec: { replicas: 3 },
});

describe("a pool's members", () => {
  const read = (outputs, ...changes) =>
    readOutputs(
      merge(
        settled(poolAdapter),
        {
          object: { spec: { providerIDList: ["a", "b"] } },
          state: readState({ outputs: { health: HEALTHY, ...outputs } }),
        },
        ...changes,
      ),
    );
  const ids = (count) => Array.from({ length: count }, (_, index) => `id-${index}`);

  test.each([
    [
      ["c", "a", "c"],
      ["a", "c"],
    ],
    [[], []],
    [["b", "a"], undefined],
    [null, undefined],
    [["a", null], undefined],
    [["a", ""], undefined],
    ["a", undefined],
    [ids(10_001), undefined],
  ])("are written back only from a valid list (%#)", (provider_id_list, written) => {
    expect(read({ provider_id_list }).writeBack?.spec.providerIDList).toEqual(written);
  });

  test("do not shrink on another invalid output, nor after a failed apply until a refresh has looked", () => {
    expect(read({ provider_id_list: ["a"], health: 1 }).writeBack).toBeUndefined();
    expect(read({ provider_id_list: ["c"] }, IS.failed).writeBack.spec.providerIDList).toEqual(["a", "b", "c"]);
    expect(
      read({ provider_id_list: ["c"] }, IS.failed, { record: { last: { operation: "refresh" } } }).writeBack.spec
        .providerIDList,
    ).toEqual(["c"]);
  });

  test("and count, and a cluster's exports, are not taken from a restored state until a refresh has looked", () => {
    const outputs = { health: HEALTHY, provider_id_list: ["a"], exports: "old" };
    const known = {
      object: { spec: { providerIDList: ["a", "b"] } },
      record: { exports: "current", memory: { replicas: 2 } },
      state: readState({ outputs }),
    };
    const after = (snapshot, op) => ({
      ...snapshot,
      record: recordAfterRun(
        snapshot,
        { ...RUN, op, backup: op === "restore" && { serial: 1, lineage: "L" } },
        { result: "succeeded" },
      ),
    });
    const seen = (snapshot) => [
      readOutputs(snapshot).writeBack?.spec.providerIDList,
      updateRecord(snapshot).record.memory.replicas,
    ];
    const restored = after(merge(settled(poolAdapter), known), "restore");
    expect([seen(restored), seen(after(restored, "refresh"))]).toEqual([
      [undefined, 2],
      [["a"], 1],
    ]);
    const cluster = after(merge(settled(), known), "restore");
    expect([cluster, after(cluster, "refresh")].map((each) => updateRecord(each).record.exports === "current")).toEqual(
      [true, false],
    );
  });

  test("are listed up to a thousand", () => {
    const { validity, status } = read({
      provider_id_list: ids(1001),
      instances: ids(1001).map((provider_id) => ({ provider_id })),
    });
    expect([validity.reason, status.instances.length, status.replicas]).toEqual(["InstancesTruncated", 1000, 1001]);
  });
});

describe("autoscaling", () => {
  test.each([
    [undefined, undefined, "AutoscalingDisabled"],
    ["0", "0", "ReplicasManagedByModule"],
    ["1", undefined, "AutoscalingAnnotationsInvalid"],
    ["3", "2", "AutoscalingAnnotationsInvalid"],
    ["-1", "2", "AutoscalingAnnotationsInvalid"],
    ["", "2", "AutoscalingAnnotationsInvalid"],
  ])("from %p to %p is %s", (min, max, reason) => {
    expect(autoscalingCondition(pool(min, max)).reason).toBe(reason);
  });

  test("passes the observed count within its bounds, and applies nothing for it", () => {
    const { object, owners } = settled(poolAdapter);
    const rendered = (owner, replicas) =>
      renderInputs(
        poolAdapter,
        contractInputs(poolAdapter, { object, cluster: owners.cluster, owner, memory: { replicas } }),
        new Map(),
      );
    const counts = [undefined, 0, 4, 9].map((observed) => rendered(pool("2", "5"), observed));
    expect(counts.map(({ files }) => JSON.parse(files["terraform.tfvars.json"]).replicas)).toEqual([3, 2, 4, 5]);
    expect(new Set(counts.map(({ hash }) => hash)).size).toBe(1);
    expect(rendered(pool(), 9).hash).not.toBe(rendered(merge(pool(), { spec: { replicas: 4 } }), 9).hash);
  });

  test("leaves another's claim, and their replicas, alone", () => {
    expect(replicasPatch(pool("1", "5", { [CLAIM]: "external-autoscaler" }), 4)).toBeUndefined();
    expect(replicasPatch(pool(undefined, undefined, { [CLAIM]: "external-autoscaler" }), 4)).toBeUndefined();
    expect(replicasPatch(pool("0", "5", { [CLAIM]: "captf" }), 0).spec).toEqual({ replicas: 0 });
  });
});

test.each([
  [{}, "CapacityNotDeclared"],
  [{ "io.captf.capacity": '{"cpu": 4, "memory": "1.5Gi", "example.test/gpu": "1"}' }, "CapacityResolved"],
  [{ "io.captf.capacity": '{"memory": "16 GB"}' }, "CapacityLabelInvalid"],
  [{ "io.captf.capacity": '{"cpu": "-1"}' }, "CapacityLabelInvalid"],
  [{ "io.captf.capacity": "cpu=4" }, "CapacityLabelInvalid"],
  [{ "io.captf.node-info": '{"architecture": "x86"}' }, "CapacityLabelInvalid"],
])("the labels %j give %s", (labels, reason) => {
  expect(readCapacity(labels).found.reason).toBe(reason);
});

test.each([
  ["alpine", "docker.io library/alpine latest"],
  ["team/module:v1", "docker.io team/module v1"],
  ["index.docker.io/alpine:3", "docker.io library/alpine 3"],
  ["localhost:5000/a/b", "localhost:5000 a/b latest"],
  [`example.test/a:v1@sha256:${"0".repeat(64)}`, `example.test a sha256:${"0".repeat(64)}`],
])("the image %s is found at %s", (image, where) => {
  expect(Object.values(locateImage(image)).join(" ")).toBe(where);
});

test.each([
  ["alpine", "https://index.docker.io/v1/", true],
  ["a.example.test/m", "*.example.test", true],
  ["a.b.example.test/m", "*.example.test", false],
  ["example.test:5000/m", "example.test", false],
  ["example.test.evil.test/m", "example.test", false],
  ["exampleXtest.io/m", "example.test.io", false],
  ["example.test/team/m", "example.test/team", true],
  ["example.test/team2/m", "example.test/team", false],
])("a login for %s is taken from the entry %s: %p", (image, key, taken) => {
  expect(loginsFor(image, JSON.stringify({ auths: { [key]: { username: "u", password: "p" } } }))).toEqual(
    taken ? [btoa("u:p")] : [],
  );
});
