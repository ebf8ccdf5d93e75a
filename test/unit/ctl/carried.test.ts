import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { groupKind } from "../../../lib/addons/model/objects.ts";
import { lackingReferences } from "../../../lib/ctl/export/rebuilt.ts";
import {
  mismatchesOf,
  readyForStates,
  stateItemId,
  withoutDestroyed,
} from "../../../lib/ctl/export/recovered-cluster.ts";
import { otherReplicas, wereBeingDeleted } from "../../../lib/ctl/export/stay-paused.ts";
import { ObjectGraph, surveyedObject } from "../../../lib/export/graph.ts";
import { ItemSet } from "../../../lib/export/item-set.ts";
import { toExportItem } from "../../../lib/export/items.ts";
import { linksOf } from "../../../lib/export/references.ts";
import { stampOf } from "../../../lib/export/survey.ts";
import { resource } from "../../../lib/kube/resource.ts";

const INFRA = "infrastructure.cluster.x-k8s.io/v1alpha1";
const BOOTSTRAP = "bootstrap.cluster.x-k8s.io/v1beta2";
const CAPI = "cluster.x-k8s.io/v1beta2";
const VERSIONS = {
  Secret: "v1",
  ConfigMap: "v1",
  KubeadmConfig: BOOTSTRAP,
  KubernetesApply: "addons.captf.io/v1alpha1",
  KubernetesApplySet: "addons.captf.io/v1alpha1",
  ClusterResourceSet: "addons.cluster.x-k8s.io/v1beta2",
  ClusterResourceSetBinding: "addons.cluster.x-k8s.io/v1beta2",
};
const versionOf = (kind) => VERSIONS[kind] ?? (kind.startsWith("Terraform") ? INFRA : CAPI);
const MOVE = { "clusterctl.cluster.x-k8s.io/move": "" };

/** Such as `Machine/m`, which is also its UID. */
function object(id, { owners = [], spec, ...metadata } = {}) {
  const [kind, name] = id.split("/");
  const ownerReferences = owners.map((uid) => {
    const [kind, name] = uid.split("/");
    return { apiVersion: versionOf(kind), kind, name, uid };
  });
  const generation = versionOf(kind) === "v1" ? undefined : 1;
  return {
    apiVersion: versionOf(kind),
    kind,
    metadata: { name, namespace: "ns", uid: id, generation, resourceVersion: "1", ownerReferences, ...metadata },
    spec,
  };
}

const kindOf = ({ apiVersion, kind }) => ({ resource: resource(apiVersion, kind), namespaced: true });
const surveyed = (one) => surveyedObject(kindOf(one), one.metadata, linksOf(kindOf(one).resource, one));
const idsOf = (items) => [...items].map(({ metadata }) => metadata.uid);

const FLEET = [
  object("Cluster/a", { spec: { topology: { classRef: { name: "class" } } } }),
  object("Cluster/b"),
  object("ClusterClass/class"),
  object("TerraformClusterTemplate/of-class", { owners: ["ClusterClass/class"] }),
  object("TerraformMachineTemplate/shared", { owners: ["Cluster/a", "Cluster/b"] }),
  object("TerraformMachineTemplate/unused"),
  object("MachineSet/set", { owners: ["Cluster/a"] }),
  object("Machine/m", {
    owners: ["MachineSet/set"],
    spec: { infrastructureRef: { apiGroup: INFRA.split("/")[0], kind: "TerraformMachine", name: "m" } },
  }),
  object("TerraformMachine/m", {
    spec: {
      variables: { secretRef: { name: "in-variables" } },
      variablesFrom: [{ secretRef: { name: "values" } }, { secretRef: { name: "not-opted-in" } }],
      jobs: { imagePullSecrets: [{ name: "pull" }], caBundleRef: { name: "roots" } },
    },
  }),
  object("KubeadmConfig/m", {
    owners: ["Machine/m"],
    spec: { files: [{ contentFrom: { secret: { name: "file" } } }] },
  }),
  object("Secret/m", { owners: ["KubeadmConfig/m"] }),
  object("Secret/values", { labels: { ...MOVE, "captf.io/variables": "true" } }),
  object("Secret/marked", { labels: MOVE }),
  ...["a-ca", "b-apiserver-etcd-client", "root-ca", "pull", "file", "in-variables", "not-opted-in"].map((name) =>
    object(`Secret/${name}`),
  ),
  object("ConfigMap/roots"),
  object("ClusterResourceSet/crs", { spec: { resources: [{ kind: "ConfigMap", name: "cni" }] } }),
  object("ConfigMap/cni"),
  ...["a", "b"].map((clusterName) =>
    object(`ClusterResourceSetBinding/${clusterName}`, { owners: ["ClusterResourceSet/crs"], spec: { clusterName } }),
  ),
  object("KubernetesApplySet/s"),
  object("KubernetesApply/s-b", { labels: { "addons.captf.io/set": "s" }, spec: { clusterName: "b" } }),
];
const KINDS = new Map(FLEET.map((one) => [groupKind(one), kindOf(one)]));
const membersOf = (name, all = FLEET) =>
  new ObjectGraph(KINDS, all.map(surveyed)).ofCluster({ namespace: "ns", name }).objects;
const shuffled = fc.shuffledSubarray(FLEET, { minLength: FLEET.length });
const seed = 20_260_101;

describe("what goes with a cluster", () => {
  const SHARED =
    "TerraformMachineTemplate/shared TerraformMachineTemplate/unused Secret/marked ClusterResourceSet/crs ConfigMap/cni";
  test.each([
    [
      "a",
      "Cluster/a ClusterClass/class TerraformClusterTemplate/of-class MachineSet/set Machine/m TerraformMachine/m KubeadmConfig/m Secret/m Secret/values Secret/a-ca Secret/pull Secret/file ConfigMap/roots ClusterResourceSetBinding/a",
    ],
    [
      "b",
      "Cluster/b Secret/b-apiserver-etcd-client ClusterResourceSetBinding/b KubernetesApplySet/s KubernetesApply/s-b",
    ],
  ])("is for %s its own and what is shared, in any order", (name, own) =>
    fc.assert(
      fc.property(shuffled, (all) => {
        expect(idsOf(membersOf(name, all)).sort()).toEqual(`${own} ${SHARED}`.split(" ").sort());
      }),
      { seed, numRuns: 20 },
    ),
  );

  test("includes a class of another namespace, which must then be read", () => {
    const cluster = object("Cluster/a", { spec: { topology: { classRef: { name: "far", namespace: "classes" } } } });
    const { wanted } = new ObjectGraph(KINDS, [surveyed(cluster)]).ofCluster(cluster.metadata);
    expect(wanted.map(([, key]) => key)).toEqual([{ name: "far", namespace: "classes" }]);
  });

  test.each([
    ["a status", "Machine/m", { resourceVersion: "2" }, false],
    ["a run", "TerraformMachine/m", { annotations: { "clusterctl.cluster.x-k8s.io/block-move": "true" } }, false],
    ["another cluster", "Cluster/b", { generation: 2 }, false],
    [
      "another user of a template",
      "TerraformMachineTemplate/shared",
      { ownerReferences: [{ uid: "Cluster/a" }] },
      false,
    ],
    ["a spec", "Machine/m", { generation: 2 }, true],
    ["a label", "Machine/m", { labels: { a: "b" } }, true],
    ["a Secret", "Secret/a-ca", { resourceVersion: "2" }, true],
    ["an owner", "TerraformMachine/m", { ownerReferences: [{ uid: "Machine/m" }] }, true],
  ])("has a stamp, and a change of %s is or is not a new one", (_, id, change, isNew) => {
    const all = FLEET.map((one) =>
      one.metadata.uid === id ? { ...one, metadata: { ...one.metadata, ...change } } : one,
    );
    expect(stampOf([...membersOf("a", all)]) !== stampOf([...membersOf("a")])).toBe(isNew);
  });
});

describe("what a tenant can name", () => {
  const LABELS = { team: "a" };
  const secret = (name, namespace) => object(`Secret/${name}`, { namespace, uid: `${namespace}/${name}` });
  const identity = (allowedNamespaces) =>
    object("TerraformClusterIdentity/i", {
      namespace: undefined,
      spec: { secretRef: { name: "key", namespace: "far" }, allowedNamespaces },
    });
  const user = object("TerraformMachineTemplate/t", { spec: { template: { spec: { identityRef: { name: "i" } } } } });
  /** The Secrets that the export of its cluster gets, and those that an import of its namespace takes from a whole fleet's. */
  function secretsWith(objects, labels) {
    const all = [object("Cluster/a"), secret("key", "far"), secret("key", "ns"), ...objects];
    const kinds = new Map(all.map((one) => [groupKind(one), { ...kindOf(one), namespaced: !!one.metadata.namespace }]));
    const graph = new ObjectGraph(kinds, all.filter(({ metadata }) => metadata.namespace === "ns").map(surveyed));
    for (const one of all) if (one.metadata.namespace !== "ns") graph.add(surveyed(one));
    const home = labels ? [{ apiVersion: "v1", kind: "Namespace", metadata: { name: "ns", labels } }] : [];
    return [
      graph.ofCluster({ namespace: "ns", name: "a" }, [], labels).objects,
      new ItemSet([...all, ...home]).ofNamespace("ns"),
    ].map((found) => idsOf(found).includes("far/key"));
  }

  test.each([
    [{ list: ["ns"] }, undefined, true],
    [{ selector: {} }, LABELS, true],
    [{ list: ["far"], selector: { matchLabels: LABELS } }, LABELS, true],
    [{ list: ["far"] }, LABELS, false],
    [{ list: [] }, LABELS, false],
    [{ selector: { matchLabels: { team: "b" } } }, LABELS, false],
    [{ selector: { matchExpressions: [{ key: "team", operator: "DoesNotExist" }] } }, undefined, false],
    [undefined, LABELS, false],
  ])("an identity that allows %j gives a namespace with the labels %j its Secret: %j", (allowed, labels, given) =>
    expect(secretsWith([user, identity(allowed)], labels)).toEqual([given, given]),
  );

  test.each(["Cluster/a", "KubeadmConfig/k"])("%s reaches no Secret by calling it a class", (id) => {
    const spec = { clusterName: "a", any: { classRef: { kind: "Secret", name: "key", namespace: "far" } } };
    expect(secretsWith([object(id, { spec })], LABELS)).toEqual([false, false]);
  });

  test("the templates of another namespace's class come without the Secrets there", () => {
    const templateRef = { apiVersion: INFRA, kind: "TerraformMachineTemplate", name: "t" };
    const objects = [
      object("Cluster/a", { spec: { topology: { classRef: { name: "c", namespace: "far" } } } }),
      object("ClusterClass/c", { namespace: "far", spec: { templateRef } }),
      object("TerraformMachineTemplate/t", {
        namespace: "far",
        spec: { imagePullSecrets: [{ name: "key" }], variablesFrom: [{ secretRef: { name: "key" } }] },
      }),
    ];
    expect(secretsWith(objects, LABELS)).toEqual([false, false]);
    expect(idsOf(new ItemSet(objects).ofNamespace("ns"))).toEqual(idsOf(objects));
  });
});

describe("a recovery", () => {
  const owned = FLEET.map((one) =>
    one.kind === "TerraformMachine"
      ? object("TerraformMachine/m", { owners: ["Machine/m"], annotations: { "captf.io/state-lineage": "old" } })
      : one,
  );
  const state = (ended) => ({ namespace: "ns", cluster: "a", kind: "TerraformMachine", name: "m", index: { ended } });

  test("creates each object once, after its owners, and a class before its Cluster", () =>
    fc.assert(
      fc.property(shuffled, (all) => {
        const order = idsOf(new ItemSet(all).inCreationOrder());
        expect(order.toSorted()).toEqual(idsOf(FLEET).sort());
        const pairs = all.flatMap(({ metadata }) => metadata.ownerReferences.map(({ uid }) => [uid, metadata.uid]));
        pairs.push(["ClusterClass/class", "Cluster/a"], ["KubernetesApply/s-b", "KubernetesApplySet/s"]);
        expect(pairs.filter(([first, then]) => order.indexOf(first) > order.indexOf(then))).toEqual([]);
      }),
      { seed, numRuns: 20 },
    ));

  test("ends a cycle of owners", () => {
    const cycle = [object("Secret/x", { owners: ["Secret/y"] }), object("Secret/y", { owners: ["Secret/x"] })];
    expect(new ItemSet(cycle).inCreationOrder()).toHaveLength(2);
  });

  test.each([
    [{ how: "destroyed" }, ["Machine/m", "TerraformMachine/m", "KubeadmConfig/m", "Secret/m"]],
    [{ how: "retained" }, []],
    [undefined, []],
  ])("after the tombstone %j leaves out %j", (ended, gone) => {
    const kept = withoutDestroyed(owned, [state(ended)]);
    expect(idsOf(owned.filter((one) => !kept.includes(one)))).toEqual(gone);
  });

  const DESTROYED = { how: "destroyed" };
  const HERE = new Set([stateItemId(state())]);
  const COPIES = {
    "has it": owned,
    "lacks it": [object("Cluster/a")],
    "is missing": [],
    "has it deleting": owned.map((one) =>
      toExportItem(one, one.kind === "Machine" ? object("Machine/m", { deletionTimestamp: "now" }) : one),
    ),
  };
  test.each([
    ["has it", false, undefined, false, undefined],
    ["lacks it", true, undefined, false, "is not in the copy"],
    ["lacks it", false, undefined, true, "is not in the copy"],
    ["is missing", true, undefined, true, undefined],
    ["is missing", true, undefined, false, "is not in the copy"],
    ["lacks it", true, DESTROYED, false, undefined],
    ["lacks it", true, DESTROYED, true, "is still here"],
    ["has it", true, DESTROYED, false, "destroyed after the copy"],
    ["has it deleting", true, DESTROYED, false, undefined],
    ["has it deleting", false, DESTROYED, false, "destroyed after the copy"],
    ["has it", true, { how: "retained" }, false, undefined],
  ])(
    "from a copy that %s (newest: %j), tombstone %j, object here %j, stays paused for: %j",
    (copy, newest, ended, here, why) =>
      expect(mismatchesOf(COPIES[copy], newest, [state(ended)], here ? HERE : new Set())).toEqual(
        why ? [expect.stringContaining(why)] : [],
      ),
  );

  test.each([
    ["Cluster/a", true],
    ["MachineDeployment/d", true],
    ["MachinePool/p", true],
    ["Machine/m", false],
    ["Secret/s", false],
  ])("of %s, copied during its deletion, stays paused: %j", (id, paused) => {
    const given = object(id, { deletionTimestamp: "now" });
    // Once by the writer, and once by the reader.
    const item = toExportItem(given, toExportItem(given, given));
    expect(wereBeingDeleted([{ item }, { item: toExportItem(given, object(id)) }])).toEqual(paused ? [item] : []);
  });

  test.each([
    ["MachineSet/s", { replicas: 3 }, { replicas: 2 }, 1],
    ["MachineSet/s", { replicas: 3 }, { replicas: 3, minReadySeconds: 1 }, 0],
    ["Cluster/a", { topology: { version: "v1.35.0" } }, { topology: { version: "v1.34.0" } }, 1],
    ["MachinePool/p", { replicas: 3 }, { replicas: 2 }, 0],
  ])("adds Machines under %s with %j, which is here with %j, and finds %j mismatches", (id, copied, here, count) => {
    const owner = { item: object(id, { spec: copied }), found: object(id, { spec: here }) };
    expect([otherReplicas([owner, { item: object("Machine/m") }]).length, otherReplicas([owner])]).toEqual([count, []]);
  });

  test("keeps health checks from a Machine with a live state, and leaves its lineage to the store", () => {
    const changed = readyForStates(owned, [state()]).filter((one) => !owned.includes(one));
    expect(changed.map(({ metadata }) => [metadata.uid, metadata.annotations])).toEqual([
      ["Machine/m", { "cluster.x-k8s.io/skip-remediation": "captf-recover" }],
      ["TerraformMachine/m", undefined],
    ]);
  });

  test("gives a Cluster from Git the references that its topology has yet to make, and no other", () => {
    const [infrastructureRef, controlPlaneRef] = [{ name: "c-x" }, { name: "c-y" }];
    const copied = object("Cluster/c", { spec: { infrastructureRef, controlPlaneRef } });
    expect(lackingReferences(copied, { spec: { controlPlaneRef: { name: "own" } } })).toEqual({ infrastructureRef });
  });
});
