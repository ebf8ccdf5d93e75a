import { describe, expect, test } from "bun:test";
import { ADDON } from "../../../lib/api/addons.ts";
import { createAddonCaches } from "../../../lib/controllers/addon/caches.ts";
import { watchAddons } from "../../../lib/controllers/addon/watches.ts";
import { clusters } from "../../../lib/kinds/capi.ts";
import { Informer } from "../../../lib/kube/informer.ts";

const READY = { conditions: [{ type: "Ready", status: "True" }] };
const SOURCE = { labels: { [ADDON.source]: "true" } };
const SPECS = {
  cni: { clusterName: "c", yamlFrom: [{ configMapRef: { name: "cni" } }] },
  app: { clusterName: "c", dependsOn: [{ name: "cni" }], imageMaps: ["app"] },
  other: { clusterName: "d", yamlFrom: [{ secretRef: { name: "cni" } }] },
};

/** The add-ons that are queued when one object changes in a cache that holds those above. */
function wokenBy(cache, metadata, rest) {
  const caches = { ...createAddonCaches(undefined, undefined), clusters: new Informer(undefined, clusters) };
  let version = 0;
  const change = (informer, meta, fields) => {
    const object = {
      metadata: { namespace: "ns", generation: 1, resourceVersion: `${++version}`, ...meta },
      ...fields,
    };
    informer.applyEvent({ type: "MODIFIED", object });
  };
  for (const [name, spec] of Object.entries(SPECS)) change(caches.addons, { name }, { spec, status: READY });
  const queues = { addons: new Set(), sets: new Set(), imageMaps: new Set() };
  watchAddons({ caches: { kinds: [], clusters: caches.clusters } }, caches, queues);
  change(caches[cache], metadata, rest);
  return [...queues.addons].map((key) => key.replace("ns/", "")).sort();
}

// The polls would hide a missing watch from the scenarios.
describe("the add-ons that are queued by a change to", () => {
  const failing = { conditions: [{ type: "Ready", status: "False" }] };
  test.each([
    ["their Cluster", "clusters", { name: "c" }, {}, ["app", "cni"]],
    ["a Cluster of another namespace", "clusters", { namespace: "far", name: "c" }, {}, []],
    ["a ConfigMap", "ConfigMap", { name: "cni", ...SOURCE }, {}, ["cni"]],
    ["a Secret of the same name", "Secret", { name: "cni", ...SOURCE }, {}, ["other"]],
    ["an ImageMap", "imageMaps", { name: "app" }, { spec: {} }, ["app"]],
    ["another add-on's status", "addons", { name: "cni" }, { spec: SPECS.cni, status: failing }, ["app"]],
    ["their own spec", "addons", { name: "other", generation: 2 }, { spec: SPECS.other, status: READY }, ["other"]],
    ["their own status", "addons", { name: "other" }, { spec: SPECS.other, status: failing }, []],
  ])("%s", (_what, cache, metadata, rest, woken) => {
    expect(wokenBy(cache, metadata, rest)).toEqual(woken);
  });
});
