import { describe, expect, test } from "bun:test";
import { createHash } from "node:crypto";
import fc from "fast-check";
import { reservedNames } from "../../../lib/api/contract.ts";
import { canonicalJson, parseExact } from "../../../lib/encoding/json.ts";
import { clusterAdapter } from "../../../lib/kinds/cluster.ts";
import { ADAPTERS, adapterOfRole, refOf } from "../../../lib/kinds/index.ts";
import { contractInputs } from "../../../lib/kinds/inputs.ts";
import { machineAdapter } from "../../../lib/kinds/machine.ts";
import { clusterProblem, ownerProblem } from "../../../lib/kinds/owners.ts";
import { inheritedDefaults } from "../../../lib/kinds/resolve.ts";
import { allowsNamespace } from "../../../lib/workspace/decide/identity.ts";
import { effectiveSpec } from "../../../lib/workspace/inputs/effective-spec.ts";
import { renderInputs } from "../../../lib/workspace/inputs/render.ts";
import { mergeVariables } from "../../../lib/workspace/inputs/variables.ts";
import {
  inputsName,
  isRunnerPodName,
  jobName,
  labelValue,
  mirrorName,
} from "../../../lib/workspace/resources/names.ts";
import { fresh, merge } from "../../support/snapshots.ts";

function renderFor(adapter, variables = {}, change = {}) {
  const { object, owners } = fresh(adapter);
  const member = { exports: {}, failureDomains: [], bootstrap: { data: "ZGF0YQ==", format: "cloud-config" } };
  const sources = merge({ object, cluster: owners.cluster, owner: owners.owner, memory: {}, member }, change);
  return renderInputs(adapter, contractInputs(adapter, sources), mergeVariables(adapter, [], variables).variables);
}

describe("the inputs hash", () => {
  // Spelled out, since a release that changed it would apply every cluster again.
  test("is that of exactly this text", () => {
    const tags =
      '"captf.io/cluster":"c","captf.io/kind":"TerraformCluster","captf.io/managed-by":"captf","captf.io/name":"it","captf.io/namespace":"ns","captf.io/template":""';
    const inputs = `"a":[1.5,{"b":null}],"captf_cluster":{"name":"c","namespace":"ns"},"captf_contract":"v1alpha1","captf_object":{"kind":"TerraformCluster","name":"it","namespace":"ns"},"captf_tags":{${tags}},"cluster_network":null,"control_plane_endpoint":null,"control_plane_initialized":false,"kubernetes_version":null`;
    const text = `{"contract":"v1alpha1","image":"example.test/m:v1","inputs":{${inputs}},"role":"cluster"}`;
    expect(renderFor(clusterAdapter, { a: [1.5, { b: null }] }).hash).toBe(
      createHash("sha256").update(text).digest("hex"),
    );
  });

  test("ignores UIDs, labels, jobs and what the manager writes back", () => {
    const written = {
      metadata: { uid: "new", labels: { a: "b" }, annotations: { "captf.io/endpoint-source": "module" } },
      spec: { jobs: { lockTimeoutSeconds: 1 }, controlPlaneEndpoint: { host: "h", port: 1 } },
    };
    expect(renderFor(clusterAdapter, {}, { object: written }).hash).toBe(renderFor(clusterAdapter).hash);
  });

  test("follows every value, and not the order of keys", () => {
    const property = fc.property(fc.jsonValue({ maxDepth: 3 }), fc.jsonValue({ maxDepth: 3 }), (a, b) => {
      expect(renderFor(clusterAdapter, { a, b }).hash).toBe(renderFor(clusterAdapter, { b, a }).hash);
      expect(renderFor(clusterAdapter, { a }).hash === renderFor(clusterAdapter, { a: b }).hash).toBe(
        canonicalJson(a) === canonicalJson(b),
      );
    });
    fc.assert(property);
  });
});

test("the root holds no value, and every input of a adapter is a reserved name", () => {
  for (const adapter of ADAPTERS) {
    const { files } = renderFor(adapter, JSON.parse('{"own": "the-value", "__proto__": "kept"}'));
    const { variable, module } = JSON.parse(files["main.tf.json"]);
    expect(files["main.tf.json"]).not.toContain("the-value");
    expect(files["terraform.tfvars.json"]).toContain('"__proto__":"kept"');
    expect(Object.keys(module.role).sort()).toEqual([...Object.keys(variable), "source"].sort());
    const unreserved = Object.keys(variable).filter(
      (name) => !name.startsWith("captf_") && !reservedNames(adapter).includes(name),
    );
    expect(unreserved).toEqual(["__proto__", "own"]);
  }
});

test("numbers keep their digits", () => {
  const digits = fc.stringMatching(/^-?[1-9]\d{0,30}(\.\d{0,30}[1-9])?$/);
  fc.assert(
    fc.property(digits, (number) => canonicalJson(parseExact(`{"n": [${number}]}`)) === `{"n":[${number}]}`),
    { numRuns: 1000 },
  );
  for (const text of ["1e400", '{"a":1e400}', '{"a\\"" \n:\t1e400}', "[0, 1e400]"])
    expect(canonicalJson(parseExact(text))).toBe(text.replace(/\s/g, ""));
});

describe("variables", () => {
  const source = (data, format = "String", kind = "Secret") => ({
    kind,
    name: "s",
    format,
    data: Object.entries(data).map(([key, value]) => [key, Buffer.from(value)]),
  });

  test("are sensitive when the winner came from a Secret", () => {
    const { variables } = mergeVariables(
      adapterOfRole("machine"),
      [source({ a: "1", b: "1", c: "1" }), source({ b: "2" }, "JSON", "ConfigMap")],
      { c: 3 },
    );
    expect(Object.fromEntries(variables)).toEqual({
      a: { value: "1", sensitive: true },
      b: { value: 2, sensitive: false },
      c: { value: 3, sensitive: false },
    });
  });

  test.each([
    [source({ "a.b": "the-value" }), "not a Terraform identifier"],
    [source({ machine_name: "the-value" }), "is reserved"],
    [source({ a: "the-value" }, "JSON"), "not valid JSON"],
    [source({ a: [0xff, 0xfe, 0x61, 0] }), "not UTF-8"],
    [source({ a: `${"[".repeat(65)}${"]".repeat(65)}` }, "JSON"), "nests deeper than 64"],
    [source({ a: `${"[".repeat(400_000)}1234567890123456789${"]".repeat(400_000)}` }, "JSON"), "The variable a"],
  ])("are refused by name, never by value (%#)", (bad, fault) => {
    const { message } = mergeVariables(adapterOfRole("machine"), [bad]).problem;
    expect(message).toContain(fault);
    expect(message).not.toContain("the-value");
  });
});

test("derived names are valid and distinct for names of any length", () => {
  const name = fc
    .tuple(fc.nat(235), fc.stringMatching(/^[a-z0-9]([-.]?[a-z0-9]){0,8}$/))
    .map(([pad, end]) => "a".repeat(pad) + end);
  const subdomain = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
  const derived = (of) => {
    const ref = refOf("TerraformMachinePool", { namespace: "ns", name: of });
    const job = jobName(ref, "destroy", 12345, "id");
    expect([job.length <= 57, labelValue(of).length <= 63, isRunnerPodName(ref, `${job}-x7k2p`)]).toEqual([
      true,
      true,
      true,
    ]);
    return [inputsName(ref), mirrorName(of), job, labelValue(of)];
  };
  const property = fc.property(name, (one) => {
    const [first, second] = [derived(`${one}1`), derived(`${one}2`)];
    for (const [index, each] of first.entries())
      expect([subdomain.test(each), each === second[index]]).toEqual([true, false]);
  });
  fc.assert(property, { numRuns: 500 });
  expect(refOf("TerraformMachine", { namespace: "a", name: "b" }).suffix).toBe(
    `${createHash("sha256").update("a/TerraformMachine/b").digest("hex").slice(0, 16)}-m`,
  );
});

test("defaults reach a machine field by field", () => {
  const jobs = {
    env: [{ name: "A", value: "1" }],
    imagePullSecrets: [{ name: "a" }],
    nodeSelector: { a: "1" },
    lockTimeoutSeconds: 1,
  };
  const own = {
    jobs: {
      env: [{ name: "B", value: "2" }],
      imagePullSecrets: [{ name: "b" }, { name: "a" }],
      nodeSelector: { b: "2" },
    },
  };
  const cluster = {
    identityRef: { name: "own" },
    deletionPolicy: "Retain",
    jobs: { priorityClassName: "not-handed-down" },
    defaults: { jobs },
  };
  const defaultsOf = (spec, deleting) =>
    inheritedDefaults({ cluster: deleting ? undefined : { metadata: {} }, infraCluster: { spec } });
  expect(effectiveSpec(own, defaultsOf(cluster, false))).toMatchObject({ identity: "own", deletionPolicy: "Destroy" });
  expect(effectiveSpec(own, defaultsOf(cluster, false)).jobs).toEqual({
    env: [...jobs.env, ...own.jobs.env],
    imagePullSecrets: [{ name: "a" }, { name: "b" }],
    nodeSelector: { b: "2" },
    lockTimeoutSeconds: 1,
  });
  expect(effectiveSpec({}, defaultsOf(cluster, true)).deletionPolicy).toBe("Retain");
  const explicit = merge(cluster, { defaults: { identityRef: { name: "default" }, deletionPolicy: "Destroy" } });
  expect(effectiveSpec({}, defaultsOf(explicit, true))).toMatchObject({
    identity: "default",
    deletionPolicy: "Destroy",
  });
});

test.each([
  [{}, undefined],
  [{ object: { metadata: { ownerReferences: [] } } }, "WaitingForOwner"],
  [{ owners: { owner: undefined } }, "OwnerNotFound"],
  [{ owners: { cluster: undefined } }, "OwnerNotFound"],
  [{ owners: { owner: { metadata: { uid: "other" } } } }, "OwnerMismatch"],
  [{ owners: { owner: { spec: { infrastructureRef: { name: "other" } } } } }, "OwnerMismatch"],
  [{ object: { metadata: { labels: { "cluster.x-k8s.io/cluster-name": "other" } } } }, "OwnerMismatch"],
])("an owner with %j", (change, reason) => {
  const { adapter, object, owners } = merge(fresh(machineAdapter), change);
  expect(ownerProblem(adapter, object, owners)?.reason).toBe(reason);
});

test("a Cluster of another provider takes no TerraformMachine", () => {
  expect(clusterProblem({ metadata: { name: "c" }, spec: { infrastructureRef: { kind: "AWSCluster" } } }).reason).toBe(
    "ClusterNotTerraform",
  );
});

test.each([
  [undefined, false],
  [{ list: [] }, false],
  [{ list: ["ns"], selector: { matchLabels: { team: "b" } } }, true],
  [{ selector: {} }, true],
  [{ selector: { matchLabels: { team: "a", other: "" } } }, false],
  [
    {
      selector: {
        matchExpressions: [
          { key: "team", operator: "In", values: ["a"] },
          { key: "other", operator: "NotIn", values: ["x"] },
        ],
      },
    },
    true,
  ],
  [{ selector: { matchExpressions: [{ key: "constructor", operator: "Exists" }] } }, false],
  [{ selector: { matchExpressions: [{ key: "team", operator: "DoesNotExist" }] } }, false],
])("allowedNamespaces %j", (allowedNamespaces, allowed) => {
  expect(allowsNamespace({ spec: { allowedNamespaces } }, { name: "ns", labels: { team: "a" } })).toBe(allowed);
});
