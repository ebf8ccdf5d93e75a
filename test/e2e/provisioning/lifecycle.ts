import { describe, expect } from "bun:test";
import { appendFileSync, cpSync } from "node:fs";
import { join } from "node:path";
import { API_VERSION, identities } from "../../../lib/api/kinds.ts";
import { leases, pods, secrets, serviceAccounts } from "../../../lib/kube/builtin.ts";
import { base64, loneMachine, TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

const variables = { "captf.io/variables": "true" };

/** The inputs that the test cluster's module last saw. */
async function clusterInputs(cluster) {
  const { resources } = JSON.parse((await cluster.state()).raw);
  return JSON.parse(resources.find(({ name }) => name === "note").instances[0].attributes.input.value);
}

describe.concurrent("a machine", () => {
  test.each(["tofu", "terraform"])(
    "gets the contract's inputs and its variables exactly, under %s",
    async (runtime) => {
      const ns = await TestNamespace.create(runtime);
      await ns.cluster({ variables: { note: "exported" } });
      const binary = Buffer.from([0x1f, 0x8b, 0, 255]);
      await ns.secret("ignition", { value: binary, format: "ignition" });
      const text = `$\{file("/etc/hostname")} %{ if true }"'\\ é\n`;
      const payload = `\ufeff{"big": 12345678901234567890123,\r\n "fine": 0.1234567890123456789012345, "text": ${JSON.stringify(text)}}\r\n`;
      await ns.apply(
        "v1",
        "ConfigMap",
        { name: "early", labels: variables },
        { data: { payload: "overridden", cloud: "/overridden" } },
      );
      await ns.apply("v1", "ConfigMap", { name: "late", labels: variables }, { data: { payload } });
      const variablesFrom = [
        { configMapRef: { name: "early" } },
        { configMapRef: { name: "late" }, format: "JSON" },
        { secretRef: { name: "absent" }, optional: true },
      ];
      const machine = await ns.machine({
        spec: { variablesFrom },
        metadata: { annotations: { "cluster.x-k8s.io/cloned-from-name": "the-template" } },
        owner: { version: "v1.34.3", failureDomain: "b", bootstrap: { dataSecretName: "ignition" } },
        ownerMetadata: { labels: { "cluster.x-k8s.io/control-plane": "" } },
      });
      await machine.ready();
      const { namespace } = ns;
      expect(machine.read("first")).toContain('"big":12345678901234567890123,"fine":0.1234567890123456789012345');
      expect(JSON.parse(machine.read("first"))).toEqual({
        captf_contract: "v1alpha1",
        captf_cluster: { name: "c", namespace },
        captf_object: { kind: "TerraformMachine", name: "m", namespace },
        captf_tags: {
          "captf.io/cluster": "c",
          "captf.io/namespace": namespace,
          "captf.io/kind": "TerraformMachine",
          "captf.io/name": "m",
          "captf.io/managed-by": "captf",
          "captf.io/template": "the-template",
        },
        captf_cluster_outputs: { note: "exported" },
        bootstrap_data: binary.toString("base64"),
        bootstrap_format: "ignition",
        kubernetes_version: "v1.34.3",
        machine_name: "m",
        failure_domain: "b",
        control_plane: true,
        payload: expect.objectContaining({ text }),
      });
    },
  );

  test("gets an inline integer above 2^53 digit for digit", async () => {
    const machine = await loneMachine("tofu", { variables: { payload: JSON.rawJSON("9007199254740993") } });
    await machine.ready();
    expect(machine.read("first")).toContain('"payload":9007199254740993');
  });

  test("waits for each thing that it needs, and says which", async () => {
    const ns = await TestNamespace.create();
    const spec = { variablesFrom: [{ configMapRef: { name: "settings" }, format: "JSON" }] };
    const machine = await ns.machine({ spec, owner: { bootstrap: { dataSecretName: "later" } } });
    await machine.reaches("DependenciesReady", "WaitingForOwner");
    const cluster = await ns.cluster({ files: ["hold-create"] });
    await machine.reaches("DependenciesReady", "WaitingForClusterInfrastructure");
    expect((await machine.condition("Ready")).status).toBe("Unknown");
    cluster.remove("hold-create");
    await machine.reaches("DependenciesReady", "WaitingForBootstrapData");
    await ns.apply("v1", "ConfigMap", { name: "settings" }, { data: { size: "{" } });
    await ns.secret("later", { value: "no label, so no watch" });
    expect((await machine.reaches("DependenciesReady", "VariablesSourceNotFound")).message).toContain(
      "lacks the label",
    );
    await ns.apply("v1", "ConfigMap", { name: "settings", labels: variables }, { data: { size: "{" } });
    expect((await machine.reaches("DependenciesReady", "VariablesInvalid")).message).toContain(
      "size in the ConfigMap settings is not valid JSON",
    );
    expect(await machine.jobs()).toEqual([]);
    await ns.apply("v1", "ConfigMap", { name: "settings", labels: variables }, { data: { size: "2" } });
    await machine.ready();
  });

  test("is not applied again when its sources change, and is destroyed by the digest that built it", async () => {
    const ns = await TestNamespace.create();
    const folder = join(ns.sandbox.modules, "moving", "v1");
    cpSync(join(ns.sandbox.modules, "machine"), folder, { recursive: true });
    await ns.externalCluster();
    const machine = await ns.machine({ spec: { source: { image: "sandbox.local/moving:v1" } } });
    const { imageDigest } = (await machine.ready()).status.source;
    appendFileSync(join(folder, "main.tf"), "this is no longer a module");
    await ns.secret("bootstrap", { value: "rotated" }, { "cluster.x-k8s.io/cluster-name": "c" });
    await machine.patchOwner({ spec: { version: "v1.35.0" } });
    await machine.destroy();
    const created = (await machine.events("JobCreated")).map(({ message }) => message);
    expect(created).toEqual([
      expect.stringContaining("apply Job"),
      expect.stringContaining(`sandbox.local/moving@${imageDigest}`),
    ]);
    expect(machine.has("first")).toBe(false);
  });

  test("with a name of 253 characters is provisioned and destroyed", async () => {
    const machine = await loneMachine("tofu", { name: `${"a".repeat(30)}.${"b".repeat(222)}` });
    await machine.ready();
    await machine.destroy();
    expect(await machine.secretNames()).toEqual([]);
  });

  test("runs as an opted-in ServiceAccount, with the cluster's defaults under its own policy", async () => {
    const ns = await TestNamespace.create();
    await ns.apply("v1", "ServiceAccount", { name: "shared", labels: { "captf.io/runner": "true" } });
    const env = [
      { name: "A", value: "default" },
      { name: "B", value: "default" },
    ];
    await ns.externalCluster({
      defaults: { jobs: { env, serviceAccountName: "shared", podLabels: { dropped: "yes" } } },
    });
    const jobs = { env: [{ name: "B", value: "own" }], podLabels: { own: "yes" } };
    const machine = await ns.machine({ spec: { jobs }, variables: { script: "echo $A $B $TOKEN > seen" } });
    await machine.ready();
    const [pod] = await machine.owned(pods);
    expect([pod.spec.serviceAccountName, pod.metadata.labels.own, pod.metadata.labels.dropped]).toEqual([
      "shared",
      "yes",
      undefined,
    ]);
    expect(machine.read("seen")).toBe("default own the-identity-token\n");
    expect(await machine.owned(serviceAccounts)).toEqual([]);
  });

  test("gets no Secret through jobs.env that is not labelled for it", async () => {
    const env = [{ name: "STOLEN", valueFrom: { secretKeyRef: { name: "bootstrap", key: "value" } } }];
    const machine = await loneMachine("tofu", { spec: { jobs: { env } } });
    expect((await machine.reaches("DependenciesReady", "VariablesSourceNotFound")).message).toContain(
      "Secret bootstrap in jobs.env",
    );
    expect(await machine.jobs()).toEqual([]);
  });
});

describe.concurrent("a cluster", () => {
  test("applies new inputs, never gets its own endpoint back, and remembers an initialized control plane", async () => {
    const cluster = await (await TestNamespace.create()).cluster({
      owner: { clusterNetwork: { pods: { cidrBlocks: ["10.1.0.0/16"] } } },
    });
    expect((await cluster.ready()).status.failureDomains).toEqual([
      { name: "a", controlPlane: false },
      { name: "b", controlPlane: true },
    ]);
    await cluster.until("the endpoint to go up", async () => (await cluster.owner()).spec.controlPlaneEndpoint);
    await cluster.patchOwner({ status: { initialization: { controlPlaneInitialized: true } } }, "status");
    await cluster.event("InputsChanged");
    await cluster.patchOwner({ status: { initialization: { controlPlaneInitialized: null } } }, "status");
    await cluster.setVariables({ note: "later" });
    await cluster.ready();
    expect(await clusterInputs(cluster)).toEqual({
      note: "later",
      control_plane_endpoint: null,
      kubernetes_version: null,
      control_plane_initialized: true,
      cluster_network: { pods: ["10.1.0.0/16"], services: [], service_domain: null, api_server_port: null },
    });
  });

  test("passes on the user's endpoint, and does not take the module's", async () => {
    const controlPlaneEndpoint = { host: "mine.test", port: 443 };
    const cluster = await (await TestNamespace.create()).cluster({ owner: { controlPlaneEndpoint } });
    const { metadata, spec } = await cluster.ready();
    expect([metadata.annotations["captf.io/endpoint-source"], spec.controlPlaneEndpoint]).toEqual(["user", undefined]);
    expect((await clusterInputs(cluster)).control_plane_endpoint).toEqual(controlPlaneEndpoint);
  });

  test.each(["tofu", "terraform"])(
    "stops before a replacement, and rests when the edit is taken back, under %s",
    async (runtime) => {
      const cluster = await (await TestNamespace.create(runtime)).cluster();
      await cluster.ready();
      await cluster.setVariables({ name: "two" });
      const { message } = await cluster.reaches("ApplyJobSucceeded", "DestructivePlanBlocked");
      const { plan, lastRun } = (await cluster.get()).status;
      expect(plan).toMatchObject({ add: 1, destroy: 1, resources: ["module.role.local_file.network (replace)"] });
      expect(message).toContain(plan.planHash);
      expect(lastRun.error.kind).toBe("blocked");
      expect((await cluster.condition("Ready")).status).toBe("True");
      await cluster.setVariables({ name: null });
      expect((await cluster.ready()).status.plan).toBeUndefined();
      expect([cluster.read("network"), (await cluster.jobs()).length]).toEqual(["one", 2]);
    },
  );

  test("applies again after a failure even when the inputs are back, and exports nothing from the failure", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.cluster({ variables: { note: "good" } });
    await cluster.ready();
    await cluster.setVariables({ note: "bad", broken: true });
    await cluster.reaches("ApplyJobSucceeded", "ApplyFailed");
    await cluster.annotate({ "captf.io/hold": "" });
    const machine = await ns.machine();
    await machine.ready();
    expect(JSON.parse(machine.read("first")).captf_cluster_outputs).toEqual({ note: "good" });
    await cluster.patch({
      metadata: { annotations: { "captf.io/hold": null } },
      spec: { variables: { note: "good", broken: null } },
    });
    await cluster.ready();
    expect((await clusterInputs(cluster)).note).toBe("good");
  });

  test("that is paused has its running Job recorded, and starts no other, not even a destroy", async () => {
    const cluster = await (await TestNamespace.create()).cluster({ files: ["hold-create"] });
    await cluster.runnerAt("create");
    await cluster.patchOwner({ spec: { paused: true } });
    await cluster.setVariables({ note: "while paused" });
    await cluster.reaches("Paused", "Paused");
    expect((await cluster.get()).metadata.annotations).toContainKey("clusterctl.cluster.x-k8s.io/block-move");
    cluster.remove("hold-create");
    await cluster.reaches("ApplyJobSucceeded", "ApplySucceeded");
    await cluster.kube.delete(cluster.resource, cluster.key);
    await cluster.reaches("Deleting", "Deleting");
    const { metadata, status } = await cluster.get();
    expect(metadata.annotations).not.toContainKey("clusterctl.cluster.x-k8s.io/block-move");
    expect([(await cluster.jobs()).length, status.stateBackups]).toEqual([1, undefined]);
    await cluster.patchOwner({ spec: { paused: false } });
    await cluster.gone();
    await cluster.event("Resumed");
  });

  test("that is externally managed is not touched", async () => {
    const machine = await loneMachine();
    await machine.ready();
    const { stdout } = await machine.ns.sandbox.kubectl(["-n", machine.key.namespace, "get", "tc", "c", "-ojson"]);
    const { metadata, status } = JSON.parse(stdout);
    expect([metadata.finalizers, status]).toEqual([undefined, { initialization: { provisioned: true } }]);
  });

  test("waits for its machines' Jobs, and then goes before the next of them", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.cluster();
    const early = await ns.machine({ name: "early", files: ["hold-create"] });
    await early.runnerAt("create");
    cluster.write("hold-create");
    cluster.remove("at-create");
    await cluster.setVariables({ waves: 2 });
    await cluster.reaches("ApplyJobSucceeded", "WaitingForMachineOperations");
    const late = await ns.machine({ name: "late" });
    await late.reaches("ApplyJobSucceeded", "WaitingForClusterOperation");
    early.remove("hold-create");
    await cluster.runnerAt("create");
    expect(await late.jobs()).toEqual([]);
    cluster.remove("hold-create");
    await late.ready();
    expect((await cluster.owned(leases)).map(({ metadata }) => metadata.name)).toEqual([
      expect.stringMatching(/^lock-/),
    ]);
  });
});

describe.concurrent("an identity", () => {
  test("is mirrored only while the namespace may use it, and its loss makes nothing unready", async () => {
    const ns = await TestNamespace.create();
    const { kube, namespace } = ns;
    const allow = (allowedNamespaces) => kube.patch(identities, { name: namespace }, { spec: { allowedNamespaces } });
    const mirror = () => kube.get(secrets, ns.key(`captf-creds-${namespace}`));
    await allow({ list: null, selector: { matchLabels: { team: "a" } } });
    const cluster = await ns.cluster();
    await cluster.reaches("IdentityAllowed", "NamespaceNotAllowed");
    await cluster.reaches("ApplyJobSucceeded", "IdentityNotAllowed");
    expect(await mirror()).toBeUndefined();
    const label = (team) => ns.sandbox.kubectl(["label", "--overwrite", "namespace", namespace, `team=${team}`]);
    await label("a");
    await cluster.ready();
    await cluster.event("MirrorCreated");
    expect((await kube.get(identities, { name: namespace })).status.namespaces).toEqual([namespace]);

    await ns.secret("credentials", { TOKEN: "rotated-token" });
    await cluster.setVariables({ note: "after the rotation" });
    await cluster.ready();
    expect((await mirror()).data).toEqual({ TOKEN: base64("rotated-token") });

    for (const edit of ["edited", "edited again"]) {
      await kube.patch(secrets, (await mirror()).metadata, { data: { TOKEN: base64(edit) } });
      await until("the edit to be undone", async () => (await mirror()).data.TOKEN === base64("rotated-token"));
    }

    await label("b");
    await cluster.event("MirrorRemoved");
    await cluster.reaches("IdentityAllowed", "NamespaceNotAllowed");
    expect([await mirror(), (await cluster.condition("Ready")).status]).toEqual([undefined, "True"]);
  });

  test("that is deleted while in use keeps working, and goes with its last user", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.cluster();
    await cluster.ready();
    await ns.kube.delete(identities, { name: ns.namespace });
    await cluster.destroy();
    expect(cluster.has("network")).toBe(false);
    await until("the identity to go", async () => !(await ns.kube.get(identities, { name: ns.namespace })));
    expect(await ns.kube.get(secrets, ns.key(`captf-creds-${ns.namespace}`))).toBeUndefined();
  });

  test("says what it lacks, and never overwrites a Secret of someone else's", async () => {
    const ns = await TestNamespace.create();
    const name = `${ns.namespace}-late`;
    const cluster = await ns.cluster({ spec: { identityRef: { name } } });
    await cluster.reaches("IdentityAllowed", "IdentityNotFound");
    await ns.secret(`captf-creds-${name}`, { mine: "precious" });
    const spec = { secretRef: ns.key("late"), allowedNamespaces: { selector: {} } };
    await ns.apply(API_VERSION, identities.kind, { name, namespace: undefined }, { spec });
    await cluster.reaches("IdentityAllowed", "SecretNotFound");
    await ns.secret("late", { TOKEN: "late-token" });
    expect((await cluster.reaches("CredentialsMirrored", "MirrorFailed")).message).toContain("was not made by CAPTF");
    expect((await ns.kube.get(secrets, ns.key(`captf-creds-${name}`))).data).toEqual({
      mine: base64("precious"),
    });

    await ns.kube.patch(identities, { name }, { spec: { secretRef: null } });
    await cluster.patch({ spec: { jobs: { serviceAccountAnnotations: { "example.test/role": "builder" } } } });
    await cluster.ready();
    await cluster.setVariables({ note: "with workload identity" });
    await cluster.ready();
    expect((await cluster.owned(serviceAccounts))[0].metadata.annotations["example.test/role"]).toBe("builder");
  });
});
