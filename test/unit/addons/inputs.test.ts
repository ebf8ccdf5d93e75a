import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { cycleOf, dependentsOf, inDependencyOrder } from "../../../lib/addons/model/dependencies.ts";
import { addonInputHash } from "../../../lib/addons/model/inputs.ts";
import { objectRefOf } from "../../../lib/addons/model/objects.ts";
import { decodeSource, selectSources } from "../../../lib/addons/model/sources.ts";
import { substituteCommand } from "../../../lib/addons/model/substitute.ts";
import { clusterValuesOf } from "../../../lib/addons/model/values.ts";
import { isRollingOut } from "../../../lib/addons/model/workloads.ts";
import { readManifests } from "../../../lib/addons/parse.ts";
import { ADDON } from "../../../lib/api/addons.ts";
import { rawJson } from "../../../lib/encoding/json.ts";

const CLUSTER = {
  metadata: { name: "c", namespace: "n", labels: { env: "prod", "example.com/tier": "gold" } },
  spec: {
    clusterNetwork: { pods: { cidrBlocks: ["10.0.0.0/16"] } },
    controlPlaneEndpoint: { host: "api", port: 6443 },
    topology: { version: "v1.34.0" },
  },
};
const EXPORTS = {
  id: "007",
  on: true,
  big: rawJson("12345678901234567891"),
  subnets: [{ id: "a" }],
  none: null,
  token: "hush",
};
const valuesWith = (exports = EXPORTS, cluster = CLUSTER) =>
  clusterValuesOf(cluster, { exports, plainExports: Object.keys(exports).filter((key) => key !== "token") });
/** In these tests `@{…}` stands for a placeholder. */
const written = (text) => text.replaceAll("@", "$");
const HEAD = "apiVersion: v1\nkind: X\nmetadata: { name: x }\n";
const read = (yaml, values = valuesWith()) => readManifests({ spec: { yaml: written(yaml) }, values });

describe("substitution", () => {
  test.each([
    ["@{cluster.name}.@{ cluster.namespace }", "c.n"],
    ["@{cluster.labels.env}-@{cluster.labels['example.com/tier']}", "prod-gold"],
    ["@{cluster.network.pods[0]}", "10.0.0.0/16"],
    ["@{cluster.version}", "v1.34.0"],
    ["@{cluster.endpoint.port}", 6443],
    ['"@{cluster.endpoint.port}"', "6443"],
    ["!!str @{cluster.endpoint.port}", "6443"],
    ["@{cluster.endpoint.host}:@{cluster.endpoint.port}", "api:6443"],
    ["@{exports.id}", "007"],
    ["@{exports.on}", true],
    ["@{exports.big}", EXPORTS.big],
    ["@{exports.subnets}", '[{"id":"a"}]'],
    ["@{exports.subnets[0].id}", "a"],
    ["@@{cluster.name}", written("@{cluster.name}")],
    [
      "@{HOME} @{cluster} @{cluster:-x} @{exports[0]} @@ @(id)",
      written("@{HOME} @{cluster} @{cluster:-x} @{exports[0]} @@ @(id)"),
    ],
    ["plain # @{cluster.unknown}", "plain"],
  ])("of %s", async (text, expected) => {
    expect(JSON.stringify((await read(`${HEAD}v: ${text}`)).objects[0].v)).toBe(JSON.stringify(expected));
  });

  test.each([
    ["v: @{cluster.nmae}", "has no value for this cluster; the closest name is cluster.name"],
    ["v: @{Cluster.name}", "the closest name is cluster.name"],
    ["v: @{cluster.labels.example.com/tier}", "the closest name is cluster.labels['example.com/tier']"],
    ["v: @{exports.none}", "has no value"],
    ["v: @{exports.constructor}", "has no value"],
    ["v: @{exports.id:-default}", "has no value"],
    ["v: @{exports.*}", "names several values"],
    ["v: @{exports.id", "lacks its }"],
    ["v: { a: @{exports.id} }", "line 4 is not valid YAML; between { } or [ ], put a placeholder in quotes"],
    ["@{exports.id}: v", "only values are substituted"],
    ["---\napiVersion: v1\nkind: X\nmetadata:\n  name: a-@{exports.token}", "a sensitive value in its name"],
  ])("refuses %s", (text, cause) => expect(read(HEAD + text)).rejects.toThrow(cause));

  test("is off unless it is asked for", async () => {
    const yaml = written(`${HEAD}v: @{cluster.name}`);
    expect((await readManifests({ spec: { yaml } })).objects[0].v).toBe(written("@{cluster.name}"));
  });

  test("leaves any text a text, and never reads it again", () =>
    fc.assert(
      fc.asyncProperty(
        fc.string({
          unit: fc.constantFrom("\n", "---", ": ", "- ", "#", '"', "$&", written("@{exports.id}"), "1", "a"),
        }),
        async (id) => {
          const { objects } = await read(`${HEAD}a: @{exports.id}\nb: |\n  <@{exports.id}>\n`, valuesWith({ id }));
          expect(objects).toEqual([{ apiVersion: "v1", kind: "X", metadata: { name: "x" }, a: id, b: `<${id}>\n` }]);
        },
      ),
      { seed: 1 },
    ));

  test("stops at its limit", () =>
    expect(read(`${HEAD}v: ${"@{exports.id}".repeat(9)}`, valuesWith({ id: "x".repeat(2 ** 20) }))).rejects.toThrow(
      "the substituted values take more than",
    ));

  test.each(["@{exports.token}", "a@{exports..token}", "@{exports..['token']}"])(
    "makes only the object with %s confidential",
    async (text) => {
      const { objects, isConfidential } = await read(
        `${HEAD}v: ${text}\n---\n${HEAD.replace("x", "z")}v: @{exports.id}`,
      );
      expect(objects.map((object) => isConfidential(objectRefOf(object)))).toEqual([true, false]);
    },
  );

  test.each([
    [["helm", "--set-literal=a=@{exports.id}"], "helm --set-literal=a=007"],
    [["sh", "-c", 'echo "@1 @{HOME}"', "-", "@{exports.id}"], written('sh -c echo "@1 @{HOME}" - 007')],
    [["kubectl", "-c", "@{exports.id}"], "kubectl -c 007"],
    [["sh", "-ec", "echo @{exports.id}"], undefined],
    [["env", "/bin/bash", "-c", "-o", "pipefail", "--", "echo @{exports.id}"], undefined],
  ])("in the command %j", (args, expected) => {
    const run = () =>
      substituteCommand({ args: args.map(written) }, { spec: {}, values: valuesWith() }).command.args.join(" ");
    if (expected) expect(run()).toBe(expected);
    else expect(run).toThrow("set a variable to it in env");
  });

  test("applies nothing with a deleteCmd that could never run", async () => {
    const inputs = { spec: { yaml: HEAD, deleteCmd: { args: [written("@{cluster.nmae}")] } }, values: valuesWith() };
    await expect(readManifests(inputs)).rejects.toThrow("the closest name is cluster.name");
    expect(() => substituteCommand({ args: ["helm"] }, inputs)).toThrow("the closest name is cluster.name");
  });

  test.each([
    ["v: @{exports.password:-hush}", "has no value for this cluster; the closest name is exports."],
    ["@{exports.hush}: v", "is in a key"],
  ])("does not quote %s from a Secret", async (text, cause) => {
    const sources = [decodeSource("Secret", { name: "s" }, { stringData: { a: written(HEAD + text) } })];
    const { message } = await readManifests({ spec: {}, sources, values: valuesWith() }).catch((error) => error);
    expect(message).toContain(`a placeholder ${cause}`);
    expect(message).not.toContain("hush");
  });

  test("changes the hash only for a value that is used", () => {
    const hash = (yaml, exports) =>
      addonInputHash({ spec: { yaml: written(yaml) }, images: [], values: valuesWith(exports) });
    expect(hash("@{exports.a}", { a: 1, b: 1 })).toBe(hash("@{exports.a}", { a: 1, b: 2 }));
    expect(hash("@{exports.a}", { a: 1 })).not.toBe(hash("@{exports.a}", { a: 2 }));
    expect(hash('"@{exports.a[\\"b\\"]}"', { a: { b: 1 } })).not.toBe(hash('"@{exports.a[\\"b\\"]}"', { a: { b: 2 } }));
  });
});

describe("sources", () => {
  const named = (name) => HEAD.replace("x", name);
  const objectsOf = async (kind, content, key = undefined) => {
    const spec = { yamlFrom: [{ [kind === "Secret" ? "secretRef" : "configMapRef"]: { name: "s" }, key }] };
    const { sources, problem } = selectSources(spec, () => decodeSource(kind, { name: "s" }, content));
    if (problem) throw new Error(problem);
    return (await readManifests({ spec, sources })).objects.map(({ metadata }) => metadata.name);
  };

  test("are read by the names of their keys, however they were saved", async () => {
    const utf16 = Buffer.from(`\ufeff${named("b").replaceAll("\n", "\r\n")}`, "utf16le").toString("base64");
    const content = {
      data: { c: `---\n# c\n---\n${named("c")}`, a: `\ufeff${named("a")}`, d: "" },
      binaryData: { b: utf16 },
    };
    expect(await objectsOf("ConfigMap", content)).toEqual(["a", "b", "c"]);
    expect(await objectsOf("ConfigMap", content, "b")).toEqual(["b"]);
  });

  test.each([
    [{}, undefined, "The Secret s in yamlFrom has no data."],
    [{ a: HEAD }, "b", "The Secret s in yamlFrom has no key b."],
    [{ a: "# nothing" }, undefined, "the Secret s holds no object; to prune what it held, take it out of yamlFrom"],
    [{ a: "hush: [" }, undefined, "a in the Secret s: document 1 (line 1): line 2 is not valid YAML"],
    [
      { a: HEAD.replace("x", "x, labels: { hush: 1 }") },
      undefined,
      "a in the Secret s: document 1 (line 1): metadata.labels is not a string; put it in quotes",
    ],
  ])("with %j and the key %p are refused", (stringData, key, message) =>
    expect(objectsOf("Secret", { stringData }, key)).rejects.toHaveProperty("message", message),
  );
});

describe("dependencies", () => {
  const graph = (text) =>
    text.split(" ").map((entry) => {
      const [name, ...on] = entry.split(/[>,]/);
      return {
        metadata: { name, labels: { [ADDON.set]: name.toUpperCase() } },
        spec: { dependsOn: on.map((name) => ({ name })) },
      };
    });
  const names = (all) => all.map(({ metadata }) => metadata.name).join("");

  test.each([
    ["a b c", "abc"],
    ["a>c b c>B", "bca"],
    ["a>missing", "a"],
  ])("order %s", (text, expected) => expect(names(inDependencyOrder(graph(text)))).toBe(expected));

  test.each([
    ["a>a", "a -> a"],
    ["a>b b>C c>a,b", "a -> b -> c -> a"],
    ["a>b b>c c>b", undefined],
  ])("of the first in %s have the cycle %s", (text, expected) => {
    const all = graph(text);
    expect(cycleOf(all[0], all)).toBe(expected && `dependsOn has a cycle: ${expected}`);
  });

  test("never keep every add-on from being removed", () => {
    const edges = fc.array(fc.subarray([..."abcde"]), { minLength: 5, maxLength: 5 });
    fc.assert(
      fc.property(edges, (lists) => {
        const all = graph(lists.map((on, index) => ["abcde"[index], ...on].join(",")).join(" "));
        expect(all.some((addon) => dependentsOf(addon, all).length === 0)).toBe(true);
      }),
      { seed: 1 },
    );
  });
});

test.each([
  ["that no controller has seen", { replicas: 1 }, {}, false],
  ["whose controller is behind", { replicas: 1 }, { observedGeneration: 1, replicas: 1, updatedReplicas: 1 }, true],
  ["with an old pod left", { replicas: 1 }, { observedGeneration: 2, replicas: 2, updatedReplicas: 1 }, true],
  ["with only new pods", { replicas: 2 }, { observedGeneration: 2, replicas: 2, updatedReplicas: 2 }, false],
  ["that is paused", { replicas: 1, paused: true }, { observedGeneration: 2, replicas: 1 }, false],
  ["with a Node to go", {}, { observedGeneration: 2, desiredNumberScheduled: 3, updatedNumberScheduled: 2 }, true],
  ["with no Node", {}, { observedGeneration: 2, desiredNumberScheduled: 0 }, false],
  [
    "updated on deletion",
    { updateStrategy: { type: "OnDelete" } },
    { observedGeneration: 2, desiredNumberScheduled: 3 },
    false,
  ],
  [
    "at its partition",
    { replicas: 3, updateStrategy: { rollingUpdate: { partition: 2 } } },
    { observedGeneration: 2, updatedReplicas: 1 },
    false,
  ],
])("a workload %s is rolling out: %#", (_, spec, status, expected) =>
  expect(isRollingOut({ metadata: { generation: 2 }, spec, status })).toBe(expected),
);
