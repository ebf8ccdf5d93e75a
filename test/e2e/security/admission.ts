import { describe, expect } from "bun:test";
import { API_VERSION } from "../../../lib/api/kinds.ts";
import { customResourceDefinitions } from "../../../lib/install/crds.ts";
import { CAPI_API } from "../../../lib/kinds/capi.ts";
import { refOf } from "../../../lib/kinds/index.ts";
import { secrets } from "../../../lib/kube/builtin.ts";
import { resourceOf } from "../../../lib/kube/manifests.ts";
import { runnerSecretNames } from "../../../lib/workspace/resources/runner-rbac.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { CAPTF, mustRun } from "../../support/programs.ts";
import { testWithSetup } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

let ns: TestNamespace;
let serial = 0;
const source = { image: "example.test/module:v1" };
const identityRef = { name: "any" };
const resource = (kind) => resourceOf({ apiVersion: API_VERSION, kind });

/** Creates an object; for a template, `spec` is what it holds. */
async function make(kind, spec = {}, metadata = {}) {
  const full = { source, ...(kind.startsWith("TerraformCluster") && { identityRef }), ...spec };
  const key = ns.key(`object-${++serial}`);
  await ns.kube.create(resource(kind), {
    metadata: { ...key, ...metadata },
    spec: kind.endsWith("Template") ? { template: { spec: full } } : full,
  });
  return { ...key, patch: (body) => ns.kube.patch(resource(kind), key, body) };
}

async function refusal(attempt) {
  return attempt.then(
    () => "accepted",
    (error) => error.message,
  );
}

async function grant(user, rules) {
  const rbac = "rbac.authorization.k8s.io";
  const name = `${ns.namespace}-${user}`;
  await ns.apply(`${rbac}/v1`, "ClusterRole", { name, namespace: undefined }, { rules });
  const binding = {
    roleRef: { apiGroup: rbac, kind: "ClusterRole", name },
    subjects: [{ kind: "User", apiGroup: rbac, name: user }],
  };
  await ns.apply(`${rbac}/v1`, "ClusterRoleBinding", { name, namespace: undefined }, binding);
  await until("the grant", async () => (await as(user, ["auth", "can-i", "patch", "tc"])).code === 0);
}

const as = (user, args, input = undefined) => ns.sandbox.kubectl(["-n", ns.namespace, "--as", user, ...args], input);
const EDIT = {
  apiGroups: ["infrastructure.cluster.x-k8s.io"],
  resources: ["*"],
  verbs: ["get", "create", "patch", "update", "delete"],
};

// No manager runs here: admission must hold without one.
const test = testWithSetup(async () => {
  ns = await TestNamespace.create("unmanaged");
  await grant("editor", [EDIT]);
  await grant("approver", [
    { ...EDIT, verbs: [...EDIT.verbs, "approve"] },
    { apiGroups: [""], resources: ["secrets"], verbs: ["get"] },
  ]);
});

test("captf crds can be applied with kubectl, twice in a row", async () => {
  const manifests = await mustRun([CAPTF, "crds"]);
  expect((await ns.sandbox.kubectl(["apply", "-f", "-"], manifests)).code).toBe(0);
  const again = await ns.sandbox.kubectl(["apply", "-f", "-"], manifests);
  expect(again).toMatchObject({ code: 0, stderr: "" });
  expect(again.stdout.match(/^customresourcedefinition.* unchanged$/gm)).toHaveLength(
    customResourceDefinitions().length,
  );
  expect(again.stdout).not.toContain("configured");
  const explained = await ns.sandbox.kubectl(["explain", "tm.spec.remediation.unhealthyThreshold"]);
  expect(explained.stdout).toContain("Default 3");
});

describe.concurrent("a machine", () => {
  const full = {
    identityRef,
    variables: { a: { b: [1] } },
    variablesFrom: [{ secretRef: { name: "s" } }],
    providerID: "x://1",
  };

  test.each([
    ["source", full, { source: { image: "example.test/module:v2" } }],
    ["source", full, { source: { imagePullPolicy: "Always" } }],
    ["identityRef", full, { identityRef: { name: "other" } }],
    ["identityRef", full, { identityRef: null }],
    ["identityRef", {}, { identityRef }],
    ["variables", full, { variables: { a: { b: [2] } } }],
    ["variables", full, { variables: null }],
    ["variables", {}, { variables: { a: 1 } }],
    ["variablesFrom", full, { variablesFrom: [{ configMapRef: { name: "s" } }] }],
    ["variablesFrom", full, { variablesFrom: null }],
    ["providerID", full, { providerID: "x://2" }],
    ["providerID", full, { providerID: null }],
  ])("refuses a change to %s (%#)", async (field, spec, change) => {
    const machine = await make("TerraformMachine", spec);
    expect(await refusal(machine.patch({ spec: change }))).toContain(
      `${field} of a TerraformMachine cannot change; replace the Machine`,
    );
  });

  test("takes a first providerID and changes to its policy, whatever its variables hold", async () => {
    const machine = await make("TerraformMachine", { variables: { none: null, deep: [{ a: null }, 1.5], "a-b": "" } });
    expect(
      await refusal(
        machine.patch({ spec: { providerID: "x://1", deletionPolicy: "Retain", jobs: { lockTimeoutSeconds: 5 } } }),
      ),
    ).toBe("accepted");
  });

  test("with a Machine owner is deleted only by a controller, or for a move", async () => {
    await ns.apply(
      CAPI_API,
      "Machine",
      { name: "boss" },
      { spec: { clusterName: "none", bootstrap: {}, infrastructureRef: { apiGroup: "x.test", kind: "X", name: "x" } } },
    );
    const { uid } = (await ns.kube.get(resourceOf({ apiVersion: CAPI_API, kind: "Machine" }), ns.key("boss"))).metadata;
    const owned = (annotations = {}) =>
      make(
        "TerraformMachine",
        {},
        { annotations, ownerReferences: [{ apiVersion: CAPI_API, kind: "Machine", name: "boss", uid }] },
      );
    const remove = async (machine, ...flags) =>
      ns.sandbox.kubectl(["-n", ns.namespace, "delete", "tm", machine.name, ...flags]);
    expect((await remove(await owned())).stderr).toContain("delete the Machine boss instead");
    for (const user of ["system:serviceaccount:capi-system:capi-manager", "system:kube-controller-manager"]) {
      expect((await remove(await owned(), "--as", user, "--as-group", "system:masters")).code).toBe(0);
    }
    expect((await remove(await owned({ "clusterctl.cluster.x-k8s.io/delete-for-move": "" }))).code).toBe(0);
    expect((await remove(await make("TerraformMachine"))).code).toBe(0);
  });
});

describe.concurrent("a cluster", () => {
  test("needs an identity", async () => {
    expect(await refusal(make("TerraformCluster", { identityRef: undefined }))).toContain("spec.identityRef: Required");
  });

  test("keeps its endpoint once that has a host", async () => {
    const cluster = await make("TerraformCluster", { controlPlaneEndpoint: { host: "", port: 0 } });
    await cluster.patch({ spec: { controlPlaneEndpoint: { host: "a.test", port: 1 } } });
    for (const controlPlaneEndpoint of [{ host: "b.test" }, { port: 2 }, null]) {
      expect(await refusal(cluster.patch({ spec: { controlPlaneEndpoint } }))).toContain(
        "controlPlaneEndpoint cannot change once it has a host",
      );
    }
  });

  test.each(["approve-plan", "approve-destructive-plan", "pinned-digest", "force-admit"])(
    "takes captf.io/%s only with the verb approve",
    async (key) => {
      const { name } = await make("TerraformCluster");
      const set = (user, value) => as(user, ["annotate", "--overwrite", "tc", name, `captf.io/${key}${value}`]);
      const [a, b] = ["a", "b"].map((digit) => `sha256:${digit.repeat(64)}`);
      expect((await set("editor", `=${a}`)).stderr).toContain(`captf.io/${key} needs the RBAC verb approve`);
      expect((await set("approver", `=${a}`)).code).toBe(0);
      expect((await set("editor", `=${b}`)).code).toBe(1);
      expect((await as("editor", ["label", "tc", name, "other=change"])).code).toBe(0);
      expect((await set("editor", "-")).code).toBe(0);
      const born = {
        apiVersion: API_VERSION,
        kind: "TerraformCluster",
        metadata: { name: `${name}-b`, annotations: { [`captf.io/${key}`]: a } },
        spec: { source, identityRef },
      };
      expect((await as("editor", ["create", "-f", "-"], JSON.stringify(born))).stderr).toContain(
        "needs the RBAC verb approve",
      );
    },
  );

  test("leaves Manual only with the verb approve", async () => {
    const { name } = await make("TerraformCluster");
    const set = (user, applyPolicy) =>
      as(user, ["patch", "tc", name, "--type=merge", "-p", JSON.stringify({ spec: { applyPolicy } })]);
    expect((await set("editor", "Manual")).code).toBe(0);
    for (const policy of ["Automatic", null])
      expect((await set("editor", policy)).stderr).toContain("leaving applyPolicy: Manual needs the RBAC verb approve");
    expect((await set("approver", "Automatic")).code).toBe(0);
  });

  test.each([
    [API_VERSION, "TerraformCluster", { source, identityRef }],
    [CAPI_API, "Cluster", { paused: true }],
  ])("that is protected is deleted only for a move (%s %s)", async (apiVersion, kind, spec) => {
    const key = ns.key(`protected-${kind.toLowerCase()}`);
    const of = resourceOf({ apiVersion, kind });
    await ns.apply(apiVersion, kind, { ...key, annotations: { "captf.io/protect": "true" } }, { spec });
    expect(await refusal(ns.kube.delete(of, key))).toContain("remove the annotation captf.io/protect");
    await ns.kube.patch(of, key, {
      metadata: { annotations: { "clusterctl.cluster.x-k8s.io/delete-for-move": "" } },
    });
    expect(await ns.kube.delete(of, key)).toBe(true);
  });
});

const TEMPLATES = ["TerraformClusterTemplate", "TerraformMachineTemplate", "TerraformMachinePoolTemplate"];

test.each(["TerraformCluster", "TerraformMachine", "TerraformMachinePool"])(
  "someone who may approve and patch a %s, but not update it, can only approve",
  async (kind) => {
    const user = `reviewer-${kind.toLowerCase()}`;
    await grant(user, [{ ...EDIT, verbs: ["get", "patch", "approve"] }]);
    const { name } = await make(kind, {}, { finalizers: ["example.test/keep"] });
    const patch = (who, body) => as(who, ["patch", kind, name, "--type=merge", "-p", JSON.stringify(body)]);
    const approval = { metadata: { annotations: { "captf.io/approve-plan": "a".repeat(64) } } };
    expect((await patch("editor", approval)).stderr).toContain("needs the RBAC verb approve");
    expect((await patch(user, approval)).code).toBe(0);
    for (const body of [
      { spec: { deletionPolicy: "Retain" } },
      { metadata: { finalizers: null } },
      { metadata: { labels: { a: "b" } } },
      { metadata: { annotations: { "captf.io/restore-state": "1" } } },
    ])
      expect((await patch(user, body)).stderr).toContain("an approver may change only");
  },
);

test.each(["Cluster", "TerraformCluster"])("the protection of a %s covers its other half", async (marked) => {
  const key = ns.key(`half-${marked.toLowerCase()}`);
  const infrastructureRef = { apiGroup: EDIT.apiGroups[0], kind: "TerraformCluster", name: key.name };
  const halves = {
    Cluster: [CAPI_API, { infrastructureRef }],
    TerraformCluster: [API_VERSION, { source, identityRef }],
  };
  for (const [kind, [apiVersion, spec]] of Object.entries(halves))
    await ns.apply(apiVersion, kind, { ...key, annotations: { "captf.io/protect": `${kind === marked}` } }, { spec });
  const other = Object.keys(halves).find((kind) => kind !== marked);
  const remove = () => ns.sandbox.kubectl(["-n", key.namespace, "delete", other, key.name, "--dry-run=server"]);
  // The API server judges by its cache of the marked one.
  await until("a refusal", async () => (await remove()).stderr.includes(`captf.io/protect from its ${marked} `));
});

test.each(TEMPLATES)("a %s changes only in a dry run of the topology controller", async (kind) => {
  const { name, patch } = await make(kind, { variables: { a: 1 } });
  const change = (annotations, ...flags) => {
    const body = { metadata: { annotations }, spec: { template: { spec: { variables: { a: 2 } } } } };
    return ns.sandbox.kubectl([
      "-n",
      ns.namespace,
      "patch",
      kind,
      name,
      "--type=merge",
      "-p",
      JSON.stringify(body),
      ...flags,
    ]);
  };
  const marked = { "topology.cluster.x-k8s.io/dry-run": "" };
  for (const attempt of [change({}), change(marked), change({}, "--dry-run=server")]) {
    expect((await attempt).stderr).toContain("spec.template.spec cannot change; create a new template");
  }
  expect((await change(marked, "--dry-run=server")).code).toBe(0);
  expect(await refusal(patch({ spec: { template: { metadata: { labels: { a: "b" } } } } }))).toBe("accepted");
});

describe.concurrent.each(["TerraformCluster", "TerraformMachine", "TerraformMachinePool", ...TEMPLATES])(
  "a %s",
  (kind) => {
    test("refuses malformed and reserved variable names", async () => {
      for (const name of ["1st", "a b", "a.b", "é", "a\nb"])
        expect(await refusal(make(kind, { variables: { [name]: 1 } })), name).toContain(
          "is not a Terraform identifier",
        );
      const input = kind.startsWith("TerraformCluster") ? "cluster_network" : "bootstrap_data";
      for (const name of ["captf_x", "source", "for_each", input])
        expect(await refusal(make(kind, { variables: { [name]: 1 } }))).toContain(`"${name}" is reserved`);
      const ofAnotherRole = kind.startsWith("TerraformCluster") ? "machine_name" : "cluster_network";
      expect(await refusal(make(kind, { variables: { [ofAnotherRole]: 1, "_a-b": 2 } }))).toBe("accepted");
      const many = Object.fromEntries(Array.from({ length: 257 }, (_, index) => [`v${index}`, 1]));
      expect(await refusal(make(kind, { variables: many }))).toContain("must have at most 256");
    });

    test("refuses a malformed image reference", async () => {
      for (const image of ["a b", "Upper", "repo/Upper:v1", "https://a.test/b", "a:", "a@sha256:abc", "a/", "a:v1\n"]) {
        expect(await refusal(make(kind, { source: { image } })), image).toContain(
          "source.image is not an image reference",
        );
      }
      for (const image of [
        "a",
        "localhost:5000/a/b_c-d.e:V1.0",
        `a.test/b:v1@sha256:${"0".repeat(64)}`,
        "[::1]:5000/a",
      ]) {
        expect(await refusal(make(kind, { source: { image } })), image).toBe("accepted");
      }
    });

    test("refuses Jobs with privileges or steering variables", async () => {
      const refused = [
        [{ securityContext: { privileged: true } }, "privileged may not be true"],
        [{ securityContext: { allowPrivilegeEscalation: true } }, "allowPrivilegeEscalation may not be true"],
        [{ securityContext: { capabilities: { add: ["NET_ADMIN"] } } }, "capabilities.add must be empty"],
        ...["TF_VAR_a", "TF_CLI_ARGS", "KUBE_HOST", "BUN_OPTIONS"].map((name) => [
          { env: [{ name, value: "x" }] },
          "jobs.env may not set",
        ]),
      ];
      for (const [jobs, message] of refused) {
        expect(await refusal(make(kind, { jobs }))).toContain(message);
        if (kind.startsWith("TerraformCluster"))
          expect(await refusal(make(kind, { defaults: { jobs } }))).toContain(message);
      }
      const env = ["TF_LOG", "TF_LOG_PROVIDER", "TF_TOKEN_example_test", "KUBECONFIG"].map((name) => ({
        name,
        value: "x",
      }));
      expect(await refusal(make(kind, { jobs: { env, securityContext: { privileged: false } } }))).toBe("accepted");
    });
  },
);

describe.concurrent("an identity", () => {
  const identity = (name, spec) =>
    JSON.stringify({ apiVersion: API_VERSION, kind: "TerraformClusterIdentity", metadata: { name }, spec });

  test("refuses an empty allowedNamespaces", async () => {
    const { stderr } = await as("approver", ["create", "-f", "-"], identity("empty", { allowedNamespaces: {} }));
    expect(stderr).toContain("write selector: {} to allow all");
  });

  test("is made or changed only by someone who may get its Secret", async () => {
    const document = identity("guarded", { secretRef: ns.key("credentials") });
    expect((await as("editor", ["create", "-f", "-"], document)).stderr).toContain(
      "spec.secretRef names a Secret that you may not get",
    );
    expect((await as("approver", ["create", "-f", "-"], document)).code).toBe(0);
    const widen = [
      "patch",
      "terraformclusteridentity",
      "guarded",
      "--type=merge",
      "-p",
      '{"spec":{"allowedNamespaces":{"selector":{}}}}',
    ];
    expect((await as("editor", widen)).stderr).toContain("may not get");
    expect((await as("editor", ["label", "terraformclusteridentity", "guarded", "a=b"])).code).toBe(0);
    expect((await as("approver", widen)).code).toBe(0);
    expect(
      (await as("editor", ["create", "-f", "-"], identity("keyless", { allowedNamespaces: { list: ["a"] } }))).code,
    ).toBe(0);
  });
});

test("a namespace that is in use cannot be deleted", async () => {
  const kubectl = (...args) => ns.sandbox.kubectl(args);
  await ns.apply("v1", "Namespace", {
    name: "busy",
    namespace: undefined,
    annotations: { "captf.io/in-use": "true" },
  });
  expect((await kubectl("delete", "namespace", "busy")).stderr).toContain("delete its clusters first");
  await kubectl("annotate", "namespace", "busy", "captf.io/in-use-");
  expect((await kubectl("delete", "namespace", "busy", "--wait=false")).code).toBe(0);
});

test("every Secret that a runner may create must be Opaque", async () => {
  const token = (name) => ({
    metadata: { ...ns.key(name), annotations: { "kubernetes.io/service-account.name": "default" } },
    type: "kubernetes.io/service-account-token",
  });
  for (const kind of ["TerraformCluster", "TerraformMachine", "TerraformMachinePool"]) {
    for (const name of runnerSecretNames(refOf(kind, ns.key("x")))) {
      expect(await refusal(ns.kube.create(secrets, token(name))), name).toContain("must have the type Opaque");
    }
  }
  expect(await refusal(ns.kube.create(secrets, token("any-other-name")))).toBe("accepted");
});
