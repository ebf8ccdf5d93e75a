import { expect } from "bun:test";
import { ADDON, ADDON_API, addonSets, addons } from "../../../../lib/api/addons.ts";
import { LABEL } from "../../../../lib/api/keys.ts";
import { configMaps, pods } from "../../../../lib/kube/builtin.ts";
import { configMap, yamlOf } from "../../../support/addons.ts";
import { nodes } from "../../lab/kinds.ts";
import { isTrue } from "../../lab/workload.ts";

const metadata = (name) => ({ name, namespace: "default" });

/** Its pod fits no Node until one has the label. */
function agent(image) {
  const env = [{ name: "CLOUD", value: `\${exports.cloud}` }];
  const spec = {
    nodeSelector: { agent: "welcome" },
    terminationGracePeriodSeconds: 0,
    containers: [{ name: "main", image, command: ["sleep", "3600"], env }],
  };
  const labels = { app: "agent" };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: metadata("agent"),
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

/** Leaves two sets that are ready, with a source that moves. */
export async function expectAddonSets(site) {
  const inside = await site.inside();
  const labels = { [ADDON.source]: "true", [LABEL.move]: "" };
  const source = (image) => site.apply(yamlOf(configMap("agent", { "agent.yaml": yamlOf(agent(image)) }, { labels })));
  const set = (name, spec) => ({
    apiVersion: ADDON_API,
    kind: addonSets.kind,
    metadata: { name },
    spec: { clusterSelector: { matchLabels: {} }, template: { spec: { substitute: true, ...spec } } },
  });
  const reaches = (name, reason) =>
    site.until(`${name} to have ${reason}`, async () =>
      (await site.get(addons, name))?.status?.conditions?.some((found) => found.reason === reason),
    );
  const facts = configMap(
    "facts",
    { endpoint: `\${cluster.endpoint.host}`, version: `\${cluster.version}` },
    metadata("facts"),
  );
  await source("registry.test/kubectl:v1");
  await site.apply(
    yamlOf(
      set("second", { yaml: yamlOf(configMap("second", {}, metadata("second"))), dependsOn: [{ name: "first" }] }),
      set("first", { yamlFrom: [{ configMapRef: { name: "agent" } }] }),
    ),
  );
  await reaches("first-c", "PodsNotReady");
  await reaches("second-c", "WaitingForDependency");
  expect(await inside.get(configMaps, metadata("second"))).toBeUndefined();

  const worker = (await site.nodes()).find(({ spec }) => !spec.taints?.length);
  await inside.patch(nodes, worker.metadata, { metadata: { labels: { agent: "welcome" } } });
  await site.until("the second set", async () => isTrue(await site.get(addonSets, "second"), "Ready"));
  expect(await inside.get(configMaps, metadata("second"))).toBeDefined();
  const [pod] = (await inside.list(pods, { labelSelector: "app=agent" })).items;
  expect(pod.spec.containers[0].env).toEqual([{ name: "CLOUD", value: site.variables.cloud }]);

  // The old pod stays ready, which must not pass for the new one.
  const watching = new AbortController();
  const readyHashes = new Set();
  const { resourceVersion } = (await site.get(addons, "first-c")).metadata;
  const window = { resourceVersion, seconds: 300, signal: watching.signal };
  const note = ({ object }) => isTrue(object, "Ready") && readyHashes.add(object.status.appliedInputHash);
  site.kube.watch(addons, { namespace: site.namespace }, window, note).catch(() => {});
  await source("registry.test/absent:v1");
  await reaches("first-c", "PodsNotReady");
  expect(readyHashes).not.toContain((await site.get(addons, "first-c")).status.appliedInputHash);
  watching.abort();
  await source("registry.test/kubectl:v1");
  await reaches("first-c", "Ready");

  const spec = { clusterName: site.name, substitute: true, yaml: yamlOf(facts) };
  await site.ns.apply(ADDON_API, addons.kind, { name: "facts" }, { spec });
  await reaches("facts", "Ready");
  expect((await inside.get(configMaps, facts.metadata)).data).toEqual({
    endpoint: site.variables.endpoint.host,
    version: worker.status.nodeInfo.kubeletVersion,
  });
  await site.kube.delete(addons, site.ns.key("facts"));
  await site.until("the add-on to go", async () => !(await site.get(addons, "facts")));
}
