import { readFileSync } from "node:fs";
import { stringify } from "yaml";
import { ADDON, ADDON_API, addonSets, addons, imageMaps } from "../../lib/api/addons.ts";
import { CAPI_API, clusters } from "../../lib/kinds/capi.ts";
import { applyAll, parseYaml, resourceOf } from "../../lib/kube/manifests.ts";
import { TestNamespace, TestObject } from "./namespace.ts";
import { sandboxFor } from "./sandbox.ts";

export const yamlOf = (...objects) => objects.map((object) => stringify(object, { version: "1.1" })).join("---\n");

export const configMap = (name, data = {}, metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...metadata },
  data,
});

export function deployment(name, image = "app", app = name) {
  const spec = {
    initContainers: [{ name: "init", image }],
    containers: [{ name: "main", image, imagePullPolicy: "Always" }],
  };
  const template = { metadata: { labels: { app } }, spec };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { replicas: 0, selector: { matchLabels: { app } }, template },
  };
}

export function definition(group, versions = ["v1"]) {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind: "Widget", plural: "widgets" },
      versions: versions.map((name, index) => ({ name, served: true, storage: index === 0, schema })),
    },
  };
}

export class TestAddon extends TestObject {
  constructor(ns, name, resource = addons) {
    super(ns, "TerraformCluster", name, clusters, "c");
    Object.assign(this, { resource, ref: { kind: resource.kind, ...this.key } });
  }

  async ready() {
    await this.reaches("Ready", "Ready");
    return (await this.get()).status;
  }

  async setYaml(...objects) {
    await this.patch({ spec: { yaml: yamlOf(...objects) } });
  }

  async result() {
    return parseYaml((await this.ready()).resultYAML);
  }

  async erase(options = {}) {
    await this.kube.delete(this.resource, this.key, options);
    await this.gone();
  }
}

/** A namespace in a management cluster, and one of the same name in another sandbox that stands as its workload cluster. */
export class ClusterPair {
  /** `cluster: false` leaves the Cluster, and its kubeconfig, to the test. */
  static async create(where = "tofu", { cluster = true } = {}) {
    const [ns, workload] = await Promise.all([
      TestNamespace.create(where),
      sandboxFor(where === "tofu" ? "unmanaged" : "tofu"),
    ]);
    const pair = Object.assign(new ClusterPair(), { ns, workload });
    await applyAll(workload.kube, [{ apiVersion: "v1", kind: "Namespace", metadata: { name: ns.namespace } }]);
    if (!cluster) return pair;
    await ns.apply(CAPI_API, "Cluster", { name: "c" }, { spec: { paused: false } });
    await pair.initialize();
    return pair;
  }

  /** Does what a control plane provider would. */
  async initialize(cluster = "c", edit = undefined) {
    await this.setKubeconfig(edit, cluster);
    await this.ns.kube.patch(
      clusters,
      this.ns.key(cluster),
      { status: { initialization: { controlPlaneInitialized: true } } },
      "status",
    );
  }

  setKubeconfig(edit = (_config) => {}, cluster = "c") {
    const config = JSON.parse(readFileSync(this.workload.home.kubeconfig(), "utf8"));
    config.contexts[0].context.namespace = this.ns.namespace;
    edit(config);
    return this.ns.secret(`${cluster}-kubeconfig`, { value: JSON.stringify(config) });
  }

  async addon(spec, name = "a") {
    await this.ns.apply(ADDON_API, addons.kind, { name }, { spec: { clusterName: "c", ...spec } });
    return new TestAddon(this.ns, name);
  }

  async set(spec, name = "s") {
    await this.ns.apply(ADDON_API, addonSets.kind, { name }, { spec });
    return new TestAddon(this.ns, name, addonSets);
  }
  source(name, data, kind = "ConfigMap") {
    const labels = { [ADDON.source]: "true" };
    return kind === "Secret"
      ? this.ns.secret(name, data, labels)
      : this.ns.apply("v1", kind, { name, labels }, { data });
  }
  async imageMap(name, spec, image = undefined) {
    await this.ns.apply(ADDON_API, imageMaps.kind, { name }, { spec });
    if (image) await this.ns.kube.patch(imageMaps, this.ns.key(name), { status: { image } }, "status");
    return new TestAddon(this.ns, name, imageMaps);
  }

  /** The object as the workload cluster has it. */
  live(object, scoped = true) {
    const { name, namespace = scoped ? this.ns.namespace : undefined } = object.metadata;
    return this.workload.kube.get(resourceOf(object), { namespace, name });
  }

  async present(...names) {
    const found = await Promise.all(names.map((name) => this.live(configMap(name))));
    return names.filter((_, index) => found[index]);
  }
}
