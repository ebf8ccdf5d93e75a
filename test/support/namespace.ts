import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LABEL } from "../../lib/api/keys.ts";
import { API_VERSION, GROUP } from "../../lib/api/kinds.ts";
import { CAPI_API, clusters, machinePools, machines } from "../../lib/kinds/capi.ts";
import { adapterOf, refOf } from "../../lib/kinds/index.ts";
import { coreEvents, jobs, pods, secrets } from "../../lib/kube/builtin.ts";
import { ignoring } from "../../lib/kube/errors.ts";
import { applyAll } from "../../lib/kube/manifests.ts";
import { podLog, podRoot } from "../../lib/sandbox/node/pod-files.ts";
import { readState, stateFileOf } from "../../lib/state/read.ts";
import { planName } from "../../lib/workspace/resources/names.ts";
import { scratch } from "./programs.ts";
import { sandboxFor } from "./sandbox.ts";
import { afterScenario } from "./scenario.ts";
import { until } from "./until.ts";

export const base64 = (text) => Buffer.from(text).toString("base64");

/** One cluster, machine or pool, its owner, and the directory that its module makes files in. */
export class TestObject {
  constructor(ns, kind, name, ownerResource, ownerName = name) {
    Object.assign(this, { ns, kube: ns.kube, ownerResource, resource: adapterOf(kind).resource });
    this.key = { namespace: ns.namespace, name };
    this.ownerKey = { namespace: ns.namespace, name: ownerName };
    this.ref = refOf(kind, this.key);
    this.cloud = join(ns.cloud, this.ref.suffix);
    mkdirSync(this.cloud, { recursive: true });
  }

  get() {
    return this.kube.get(this.resource, this.key);
  }
  patch(body) {
    return this.kube.patch(this.resource, this.key, body);
  }
  annotate(annotations) {
    return this.patch({ metadata: { annotations } });
  }
  setVariables(variables) {
    return this.patch({ spec: { variables } });
  }
  owner() {
    return this.kube.get(this.ownerResource, this.ownerKey);
  }
  patchOwner(body, subresource = undefined) {
    return this.kube.patch(this.ownerResource, this.ownerKey, body, subresource);
  }
  /** Deletes it the way users do: through its owner. */
  delete(options = {}) {
    return this.kube.delete(this.ownerResource, this.ownerKey, options);
  }
  async state() {
    const { content } = await readState(this.kube, this.ref);
    return content.is === "read" ? { ...content, raw: await stateFileOf(content) } : content;
  }

  until(what, probe) {
    return until(`${this.ref.kind} ${this.key.namespace}/${this.key.name}: ${what}`, probe, async () => {
      const conditions = (await this.get())?.status?.conditions ?? [];
      const events = (await this.events()).map(({ reason, message }) => `${reason}: ${message}`);
      return [
        ...conditions.map(({ type, reason, message }) => `${type} ${reason}: ${message}`),
        ...events.slice(-25),
      ].join("\n");
    });
  }
  async condition(type) {
    return (await this.get())?.status?.conditions?.find((condition) => condition.type === type);
  }
  /** Waits until the condition has the reason, for the current spec, and returns the condition. */
  reaches(type, reason) {
    return this.until(`${type} ${reason}`, async () => {
      const object = await this.get();
      const found = object?.status?.conditions?.find((condition) => condition.type === type);
      return found?.reason === reason && found.observedGeneration === object.metadata.generation && found;
    });
  }
  async ready() {
    await this.reaches("Ready", "Ready");
    await this.reaches("InputsApplied", "InputsApplied");
    return this.get();
  }
  gone() {
    return this.until("its deletion", async () => !(await this.get()));
  }
  async destroy() {
    await this.delete();
    await this.gone();
    await this.until("its owner's deletion", async () => !(await this.owner()));
  }

  /** Asks for a drift check or a refresh, and returns the status once that has been recorded. */
  async check(op) {
    const before = (await this.get()).status.lastRun?.job;
    await this.annotate({ "captf.io/run": op });
    return this.until(`the ${op}`, async () => {
      const { metadata, status } = await this.get();
      const done = status.lastRun?.operation === op && status.lastRun.job !== before;
      return done && !metadata.annotations["captf.io/run"] && status;
    });
  }
  /** Waits for a plan other than the given one to be offered. */
  offered(unlike = undefined) {
    return this.until("a plan", async () => {
      const { plan, activeJob } = (await this.get()).status;
      return !activeJob && plan?.planHash !== unlike?.planHash && plan;
    });
  }
  async planText() {
    const secret = await this.kube.get(secrets, { ...this.key, name: planName(this.ref) });
    return secret && Buffer.from(Bun.gunzipSync(Buffer.from(secret.data.plan, "base64"))).toString();
  }

  async owned(resource) {
    const selection = { namespace: this.key.namespace, labelSelector: `${LABEL.suffix}=${this.ref.suffix}` };
    return (await this.kube.list(resource, selection)).items;
  }
  async jobs(op = undefined) {
    return (await this.owned(jobs)).filter(({ metadata }) => !op || metadata.labels[LABEL.op] === op);
  }
  async secretNames() {
    return (await this.owned(secrets)).map(({ metadata }) => metadata.name);
  }
  async events(reason = undefined) {
    const fieldSelector = `involvedObject.kind=${this.ref.kind},involvedObject.name=${this.key.name}`;
    const { items } = await this.kube.list(coreEvents, { namespace: this.key.namespace, fieldSelector });
    return items.filter((event) => !reason || event.reason === reason);
  }
  event(reason, count = 1) {
    return this.until(`the Event ${reason}`, async () => (await this.events(reason))[count - 1]);
  }
  async logs() {
    const files = (await this.owned(pods)).map(({ metadata }) => podLog(this.ns.sandbox.home, metadata));
    return files
      .filter(existsSync)
      .map((file) => readFileSync(file, "utf8"))
      .join("");
  }
  /** Waits until the module stands at its gate, and returns the runner that holds it there. */
  async runnerAt(phase) {
    await this.until(`the module to reach ${phase}`, () => this.has(`at-${phase}`));
    this.remove(`at-${phase}`);
    const pod = await this.until("a running pod", async () =>
      (await this.owned(pods)).find(({ status }) => status.phase === "Running"),
    );
    const root = podRoot(this.ns.sandbox.home, pod.metadata);
    return { pod, root, pid: JSON.parse(readFileSync(join(root, "process.json"), "utf8")).pid };
  }

  has(file) {
    return existsSync(join(this.cloud, file));
  }
  read(file) {
    return readFileSync(join(this.cloud, file), "utf8");
  }
  write(file, content = "") {
    writeFileSync(join(this.cloud, file), content);
  }
  remove(file) {
    rmSync(join(this.cloud, file), { force: true });
  }
  /** Everything that the module has ever created, in order. */
  cloudLog() {
    return this.has("cloud.log") ? this.read("cloud.log").trim().split("\n") : [];
  }
}

/** The spec of a Cluster whose control plane is made by `TestNamespace.controlPlane`. */
export const MANAGED = { controlPlaneRef: { apiGroup: GROUP, kind: "TerraformControlPlane", name: "cp" } };

let namespaceCount = 0;

/** A namespace with an identity and bootstrap data, in a shared sandbox. */
export class TestNamespace {
  static async create(
    where = "tofu",
    {
      credentials = { TOKEN: "the-identity-token" },
      namespace = `test-${++namespaceCount}`,
      cloud = scratch("cloud"),
    } = {},
  ) {
    const sandbox = typeof where === "string" ? await sandboxFor(where) : where;
    const ns = Object.assign(new TestNamespace(), { sandbox, kube: sandbox.kube, namespace, cloud });
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await applyAll(ns.kube, [{ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace, labels } }]);
    await ns.secret("credentials", credentials);
    await ns.secret(
      "bootstrap",
      { value: "#cloud-config\ntoken: the-bootstrap-token\n" },
      { [LABEL.clusterName]: "c" },
    );
    const spec = { secretRef: { namespace, name: "credentials" }, allowedNamespaces: { list: [namespace] } };
    await applyAll(ns.kube, [
      { apiVersion: API_VERSION, kind: "TerraformClusterIdentity", metadata: { name: namespace }, spec },
    ]);
    if (["tofu", "terraform"].includes(where)) afterScenario(() => ns.pause());
    return ns;
  }

  /** Keeps the shared manager from retrying and checking what a scenario has left, for the rest of the run. */
  async pause() {
    const { kube, namespace } = this;
    for (const { metadata } of (await kube.list(clusters, { namespace })).items)
      await kube.patch(clusters, metadata, { spec: { paused: true } }).catch(ignoring(404));
    for (const { metadata, status } of (await kube.list(jobs, { namespace })).items)
      if (!status.conditions?.length) await kube.delete(jobs, metadata);
  }

  apply(apiVersion, kind, metadata, rest = {}) {
    return applyAll(this.kube, [{ apiVersion, kind, metadata: { namespace: this.namespace, ...metadata }, ...rest }]);
  }
  secret(name, data, labels = {}) {
    return this.apply(
      "v1",
      "Secret",
      { name, labels },
      { data: Object.fromEntries(Object.entries(data).map(([key, value]) => [key, base64(value)])) },
    );
  }
  key(name) {
    return { namespace: this.namespace, name };
  }

  /** `files` are put in the module's directory first, to steer it. */
  async create(
    subject,
    image,
    { spec = {}, variables = {}, metadata = {}, files = [] },
    ownerSpec,
    ownerMetadata = {},
  ) {
    for (const file of files) subject.write(file);
    const { kind, name } = subject.ref;
    const full = {
      source: { image: `sandbox.local/${image}:v1` },
      variables: { cloud: subject.cloud, ...variables },
      ...spec,
    };
    await this.apply(API_VERSION, kind, { name, ...metadata }, { spec: full });
    const ownerSpecWith = ownerSpec({ apiGroup: GROUP, kind, name });
    await this.apply(
      CAPI_API,
      subject.ownerResource.kind,
      { name: subject.ownerKey.name, ...ownerMetadata },
      { spec: ownerSpecWith },
    );
    return subject;
  }

  cluster({ name = "c", owner = {}, spec = {}, ...options } = {}) {
    const subject = new TestObject(this, "TerraformCluster", name, clusters, "c");
    const withIdentity = { identityRef: { name: this.namespace }, ...spec };
    return this.create(subject, "cluster", { ...options, spec: withIdentity }, (infrastructureRef) => ({
      infrastructureRef,
      ...owner,
    }));
  }

  /** A cluster that needs no Job, for tests about machines. */
  async externalCluster(spec = {}, owner = {}) {
    const cluster = await this.cluster({
      spec,
      owner,
      metadata: { annotations: { "cluster.x-k8s.io/managed-by": "test" } },
    });
    await this.kube.patch(
      cluster.resource,
      cluster.key,
      { status: { initialization: { provisioned: true } } },
      "status",
    );
    return cluster;
  }

  async controlPlane({ spec = {}, variables = {} } = {}) {
    const subject = new TestObject(this, "TerraformControlPlane", "cp", clusters, "c");
    const source = { image: "sandbox.local/controlplane:v1" };
    const full = { source, version: "v1.33.2", variables: { cloud: subject.cloud, ...variables }, ...spec };
    await this.apply(API_VERSION, subject.ref.kind, subject.key, { spec: full });
    return subject;
  }

  machine({ name = "m", owner = {}, ownerMetadata = {}, ...options } = {}) {
    const subject = new TestObject(this, "TerraformMachine", name, machines);
    const ownerSpec = (infrastructureRef) => ({
      clusterName: "c",
      bootstrap: { dataSecretName: "bootstrap" },
      infrastructureRef,
      ...owner,
    });
    return this.create(subject, "machine", options, ownerSpec, ownerMetadata);
  }

  /** The example cluster with the example pool. */
  async examplePool({ spec = {}, owner = {}, cluster: clusterSpec = {}, template: given = {}, metadata = {} } = {}) {
    const variables = { cloud: undefined, directory: this.cloud };
    const cluster = await this.cluster({
      spec: { source: { image: "sandbox.local/example-cluster:v1" } },
      owner: clusterSpec,
      metadata,
      variables,
    });
    const pool = new TestObject(this, "TerraformMachinePool", "p", machinePools);
    pool.cloud = join(this.cloud, this.namespace, "c/pools/p");
    const template = (infrastructureRef) => ({
      metadata: { labels: { tier: "spot" } },
      spec: { clusterName: "c", bootstrap: { dataSecretName: "bootstrap" }, infrastructureRef, ...given.spec },
    });
    await this.create(pool, "example-pool", { spec: { variables: undefined, ...spec }, metadata }, (ref) => ({
      clusterName: "c",
      replicas: 2,
      template: template(ref),
      ...owner,
    }));
    return { cluster, pool };
  }
}

/** One machine in a namespace of its own. */
export async function loneMachine(where = "tofu", options = {}) {
  const ns = await TestNamespace.create(where);
  await ns.externalCluster();
  return ns.machine(options);
}

/** Deletes a Secret as someone determined would, finalizer and all. */
export async function forceDelete(kube, key) {
  await kube.delete(secrets, key);
  await kube.patch(secrets, key, { metadata: { finalizers: null } });
}
