import { describe, expect } from "bun:test";
import { applyYaml, recordCommandOutput, removeApplied } from "../../../lib/addons/engine.ts";
import { ADDON } from "../../../lib/api/addons.ts";
import { workloadTarget } from "../../../lib/kinds/kubeconfig.ts";
import { configMaps, secrets } from "../../../lib/kube/builtin.ts";
import { resourceOf } from "../../../lib/kube/manifests.ts";
import { ClusterPair, configMap, deployment, yamlOf } from "../../support/addons.ts";
import { test } from "../../support/scenario.ts";

/** The engine on a real API server, with an inventory in memory for each add-on. */
async function bench() {
  const pair = await ClusterPair.create();
  const { namespace } = pair.ns;
  const target = workloadTarget(await pair.ns.kube.get(secrets, pair.ns.key("c-kubeconfig")));
  const addon = (name) => {
    const store = {
      inventory: [],
      async save(inventory) {
        this.inventory = inventory;
      },
    };
    const place = { target, store };
    const attempt = (...objects) => applyYaml(place, { name, spec: { yaml: yamlOf(...objects) }, images: [] });
    return {
      store,
      attempt,
      apply: async (...objects) => expect((await attempt(...objects)).error).toBeUndefined(),
      printed: (objects) => recordCommandOutput(place, { name, spec: {} }, { yaml: "", objects }),
      async remove() {
        const { error, deleted, left } = await removeApplied(place, { name, spec: {} });
        expect(error).toBeUndefined();
        return { deleted: deleted.map((each) => each.name), left: left.map((each) => each.name) };
      },
    };
  };
  const kubectl = async (command, ...objects) => {
    const files = objects.length > 0 ? ["-f", "-"] : [];
    const args = [...command.split(" "), "-n", namespace, ...files];
    expect(await pair.workload.kubectl(args, yamlOf(...objects))).toMatchObject({ code: 0 });
  };
  return { pair, namespace, addon, kubectl, a: addon("a"), live: (object) => pair.live(object) };
}

function app(container = {}, spec = {}) {
  const object = deployment("app");
  Object.assign(object.spec.template.spec.containers[0], container);
  Object.assign(object.spec, spec);
  return object;
}
const env = (...names) => ({ env: names.map((name) => ({ name, value: "v" })) });
const port = (containerPort) => ({ ports: [{ name: "https", containerPort }] });
const main = ({ spec }) => spec.template.spec.containers[0];
const secret = (stringData) => ({ apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, stringData });
const identity = (name, namespace) => ({ apiVersion: "v1", kind: "ConfigMap", name, namespace });

describe.concurrent("an add-on that takes over", () => {
  const [before, after] = [app({ ...env("KEEP", "DROP"), ...port(1) }), app({ ...env("KEEP"), ...port(2) })];
  test.each([
    ["apply", [before, after]],
    ["apply", [after]],
    ["apply --server-side", [before, after]],
    ["apply --server-side", [after]],
    ["create --save-config", [after]],
  ])("from kubectl %s removes what leaves the YAML, and in the end the object (%#)", async (command, steps) => {
    const { a, kubectl, live } = await bench();
    await kubectl(command, before);
    for (const step of steps) await a.apply(step);
    const taken = await live(after);
    expect(main(taken)).toMatchObject({ ...env("KEEP"), ...port(2) });
    await a.apply(after);
    expect((await live(after)).metadata.resourceVersion).toBe(taken.metadata.resourceVersion);
    expect(await a.remove()).toEqual({ deleted: ["app"], left: [] });
  });

  test("a ConfigMap and a Secret drops the keys that leave them", async () => {
    const { a, kubectl, live } = await bench();
    const both = (data) => [configMap("c", data), secret(data)];
    await kubectl("apply", ...both({ keep: "1", drop: "2" }));
    await a.apply(...both({ keep: "1", drop: "2" }));
    await a.apply(...both({ keep: "1" }));
    for (const object of both({})) expect(Object.keys((await live(object)).data)).toEqual(["keep"]);
    expect(await a.remove()).toEqual({ deleted: ["s", "c"], left: [] });
  });

  test("a Job, whose template cannot take the label, applies it and can pass it on", async () => {
    const { a, addon, kubectl, live } = await bench();
    const template = { spec: { restartPolicy: "Never", containers: [{ name: "c", image: "app" }] } };
    const job = (name) => ({
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: { name },
      spec: { suspend: true, template },
    });
    await kubectl("apply", job("theirs"));
    for (const owner of [a, a, addon("b")]) await owner.apply(job("theirs"), job("ours"));
    for (const name of ["theirs", "ours"]) expect((await live(job(name))).metadata.labels[ADDON.label]).toBe("b");
  });
});

describe.concurrent("an edit that kubectl takes", () => {
  test("is applied: another strategy, a privileged container, and text that YAML would fold", async () => {
    const { a, live } = await bench();
    await a.apply(app());
    const args = ["a\x7fb", "c \u2028 d"];
    const edited = app({ args, securityContext: { privileged: true } }, { strategy: { type: "Recreate" } });
    expect((await a.attempt({ ...edited, status: {} })).error).toBeUndefined();
    expect([(await live(edited)).spec.strategy, main(await live(edited)).args]).toEqual([{ type: "Recreate" }, args]);
    await a.apply(app());
    expect((await live(edited)).spec.strategy.type).toBe("RollingUpdate");
  });

  test("or is refused with the way on", async () => {
    const { a, kubectl } = await bench();
    await kubectl("create", app(port(1)));
    expect((await a.attempt(app(port(2)))).error).toMatch(/Duplicate value.*remove those with kubectl edit/);
    expect((await a.attempt(app(env("A", "A")))).error).toContain("list it once");
  });
});

describe.concurrent("a removal", () => {
  test.each(["create", "apply", "apply --server-side", "apply --server-side --field-manager=other"])(
    "takes only its own keys out of what kubectl %s made",
    async (command) => {
      const { a, addon, kubectl, live } = await bench();
      await kubectl(command, configMap("c", { theirs: "1" }), secret({ theirs: "1" }));
      const ours = [configMap("c", { ours: "2" }), secret({ ours: "2" })];
      const b = addon("b");
      for (const owner of [a, a, b]) await owner.apply(...ours);
      expect(await a.remove()).toEqual({ deleted: [], left: [] });
      expect(await b.remove()).toEqual({ deleted: [], left: ["s", "c"] });
      for (const object of ours) {
        const { data, metadata } = await live(object);
        expect([Object.keys(data), metadata.labels, metadata.annotations?.[ADDON.owns]]).toEqual([
          ["theirs"],
          undefined,
          undefined,
        ]);
      }
    },
  );

  test("leaves an object that was empty, and deletes one of its own that others wrote to", async () => {
    const { a, kubectl } = await bench();
    await kubectl("create configmap empty");
    await a.apply(configMap("empty", { a: "1" }), configMap("own"));
    await kubectl("annotate configmap own by=other");
    await a.apply(configMap("empty", { a: "1" }), configMap("own"));
    expect(await a.remove()).toEqual({ deleted: ["own"], left: ["empty"] });
  });

  test.each([
    ["a variable", env("OURS"), { image: "app", ...env("THEIRS") }],
    ["the image, which it cannot be without", { image: "new" }, { image: "new", ...env("THEIRS") }],
  ])("leaves a Deployment in which it set %s", async (_, fields, expected) => {
    const { a, kubectl, live } = await bench();
    await kubectl("apply", app(env("THEIRS")));
    const patch = { ...app(), spec: { template: { spec: { containers: [{ name: "main", ...fields }] } } } };
    for (const _round of [1, 2]) await a.apply(patch);
    expect(await a.remove()).toEqual({ deleted: [], left: ["app"] });
    expect([main(await live(patch)), (await live(patch)).metadata.labels]).toMatchObject([expected, undefined]);
  });

  test.each([false, true])("judges what release 0.1.0 applied by its managers (repaired first: %p)", async (repair) => {
    const { a, kubectl, live, namespace } = await bench();
    const objects = ["shared", "own"].map((name) => configMap(name, { ours: "2" }, { labels: { [ADDON.label]: "a" } }));
    await kubectl("create", configMap("shared", { theirs: "1" }));
    await kubectl(`apply --server-side --field-manager=${ADDON.fieldManager}`, ...objects);
    await a.store.save(["shared", "own"].map((name) => identity(name, namespace)));
    if (repair) await a.apply(...objects);
    expect(await a.remove()).toEqual({ deleted: ["own"], left: ["shared"] });
    expect((await live(objects[0])).data).toEqual({ theirs: "1" });
  });

  test("leaves what a command printed and shares with others", async () => {
    const { a, kubectl, namespace } = await bench();
    await kubectl("create", configMap("shared", { theirs: "1" }));
    await kubectl("apply", configMap("shared", { ours: "2" }), configMap("own", { ours: "2" }));
    await a.printed(["shared", "own"].map((name) => identity(name, namespace)));
    expect(await a.remove()).toEqual({ deleted: ["own"], left: ["shared"] });
  });

  test("by pruning says what it left", async () => {
    const { pair, kubectl, live } = await bench();
    await kubectl("create", configMap("shared", { theirs: "1" }));
    const addon = await pair.addon({ yaml: yamlOf(configMap("shared", { ours: "2" }), configMap("stays")) });
    await addon.ready();
    await addon.setYaml(configMap("stays"));
    expect((await addon.event("AddonPruned")).message).toMatch(/nothing\. Left in place.*\/shared\.$/);
    expect((await live(configMap("shared"))).data).toEqual({ theirs: "1" });
  });
});

test("an object that is being deleted is not applied, and its add-on is not Ready until it is back", async () => {
  const { pair, a, live, namespace } = await bench();
  const { kube } = pair.workload;
  const held = configMap("held", { v: "1" }, { namespace });
  const addon = await pair.addon({ yaml: yamlOf(held) });
  await addon.ready();
  const hold = (finalizers) => kube.patch(resourceOf(held), held.metadata, { metadata: { finalizers } });
  await hold(["example.test/in-use"]);
  await kube.delete(configMaps, held.metadata);
  expect((await addon.reaches("Ready", "ObjectDeleted")).message).toContain("/held was deleted");
  expect((await a.printed([identity("held", namespace)])).error).toContain("is being deleted");

  await addon.setYaml({ ...held, data: { v: "2" } });
  expect((await addon.reaches("Ready", "ApplyFailed")).message).toMatch(/is being deleted.*example.test\/in-use/);
  expect((await live(held)).data).toEqual({ v: "1" });
  await hold(null);
  await addon.ready();
  expect((await live(held)).data).toEqual({ v: "2" });
});
