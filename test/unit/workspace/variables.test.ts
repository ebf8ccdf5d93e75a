import { describe, expect, test } from "bun:test";
import { interfaceLabels } from "../../../lib/module/build/interface.ts";
import { SCHEMA_MAX_AGE, SchemaCache } from "../../../lib/observe/schema-cache.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { untriedInputs, variablesProblem } from "../../../lib/workspace/decide/variables.ts";
import { VALUES_FILE } from "../../../lib/workspace/inputs/render.ts";
import { parseVariablesSchema, variableErrors } from "../../../lib/workspace/inputs/schema.ts";
import { statusOf } from "../../../lib/workspace/status/index.ts";
import { startRegistry } from "../../support/registry.ts";
import { fresh, IS, merge, NOW, RUN, rendered, settled } from "../../support/snapshots.ts";
import { tree } from "../../support/tree.ts";
import { until } from "../../support/until.ts";

const LABEL = "io.captf.variables-schema";
const SCHEMA = { type: "object", properties: { size: { type: "number" } }, additionalProperties: false };
const given = (values, hash = "h2") => ({
  desired: {
    rendered: { ...rendered(hash), files: { [VALUES_FILE]: JSON.stringify(values) } },
    variables: Object.keys(values),
  },
});
const wrong = given({ size: "large" });
const read = { variablesSchema: { is: "read", schema: SCHEMA, expires: NOW + 1000 } };
const reading = { variablesSchema: { is: "reading" } };

describe("the decision", () => {
  const step = { driven: { steps: [{ kind: "scale", inputs: rendered("h3") }], finalHash: "h3" } };
  test.each([
    ["wrong variables", [wrong, read], { do: "wait", reason: "DependenciesNotReady", until: NOW + 1000 }],
    ["right ones", [given({ size: "3" }), read], { op: "apply" }],
    ["no schema", [wrong, { variablesSchema: { is: "read" } }], { op: "apply" }],
    ["a label on its way", [wrong, reading], { do: "wait", reason: "ReadingImageLabels" }],
    ["a step of Cluster API's", [wrong, read, step], { op: "apply", inputs: { hash: "h3" } }],
    ["a check", [wrong, read, { object: { metadata: { annotations: { "captf.io/run": "drift" } } } }], { op: "drift" }],
    ["a deletion", [wrong, read, IS.deleting], { op: "destroy" }],
  ])("%s", (_name, changes, expected) => expect(decide(merge(settled(), ...changes))).toMatchObject(expected));

  test.each([
    ["a first apply", merge(fresh(), wrong), true],
    ["an edit", merge(settled(), wrong), true],
    ["a settled object", settled(), false],
    ["a deletion", merge(settled(), wrong, IS.deleting), false],
    ["a plan that waits", merge(settled(), wrong, { record: { plan: { inputsHash: "h2" } } }), false],
    ["a change of Cluster API's alone", merge(settled(), wrong, { driven: { steps: [], finalHash: "h2" } }), false],
  ])("whether %s needs the label", (_name, snapshot, needed) =>
    expect(untriedInputs(snapshot) !== undefined).toBe(needed),
  );

  test("a refusal stands, with no new status, while the label is read again, and not for another spec", () => {
    const refused = merge(fresh(), wrong, read);
    const status = statusOf(refused, decide(refused));
    const later = (...changes) => merge(fresh(), wrong, { object: { status } }, ...changes);
    for (const snapshot of [later(reading), later()]) expect(statusOf(snapshot, decide(snapshot))).toEqual(status);
    expect(variablesProblem(later({ run: { is: "running", run: RUN } }))?.reason).toBe("VariablesInvalid");
    expect(variablesProblem(later({ run: { is: "running", run: { ...RUN, inputsHash: "h2" } } }))).toBeUndefined();
    expect(variablesProblem(later(reading, { object: { metadata: { generation: 2 } } }))).toBeUndefined();
  });
});

describe("the label", () => {
  const labelOf = (files, layout = "generated") =>
    interfaceLabels(tree(files), { role: "machine", layout, runtime: "tofu" })[LABEL];
  const many = (count, body) => ({
    "a.tf": Array.from({ length: count }, (_, at) => `variable "v${at}" {\n${body}\n}\n`).join(""),
  });

  test("a root module's own values are not required, and are not recorded", () => {
    const files = {
      ...many(3, ""),
      "terraform.tfvars": '\ufeffv0 = "hunter2"\r\n',
      "a.auto.tfvars.json": '{"v1": 1}',
      "prod.tfvars": "v2 = 1\n",
    };
    expect(JSON.parse(labelOf(files, "root")).required).toEqual(["v2"]);
    expect(JSON.parse(labelOf(files)).required).toEqual(["v0", "v1", "v2"]);
    expect(labelOf(files, "root")).not.toContain("hunter2");
  });

  test("one that is too large loses its descriptions, and at last is left out", () => {
    const label = labelOf(many(50, `type = bool\ndefault = true\ndescription = "${"a".repeat(1000)}"`));
    expect(parseVariablesSchema(label).properties.v0).toEqual({ type: "boolean", default: true });
    expect(labelOf(many(1200, "type = string"))).toBeUndefined();
  });

  test("no message has a map's key", () => {
    const schema = parseVariablesSchema(labelOf(many(1, "type = map(list(number))")));
    expect([...variableErrors(schema, { v0: { hunter2: ["a"] } }, ["v0"])]).toEqual(["v0[*][0] must be a number"]);
  });

  test.each(["", "{", "[]", '{"type":"object","required":1}'])("%j is no schema", (label) =>
    expect(parseVariablesSchema(label)).toBeUndefined(),
  );
});

test("the cache asks once for many objects, follows a tag, and keeps a namespace's logins to it", async () => {
  const registry = await startRegistry();
  await using _registry = { [Symbol.asyncDispose]: registry.stop };
  const requests = [];
  const auth = btoa("a:b");
  using front = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch({ url, method, headers }) {
      if (headers.get("authorization") !== `Basic ${auth}`)
        return new Response("", { status: 401, headers: { "www-authenticate": "Basic" } });
      requests.push(method);
      return fetch(`http://${registry.host}${new URL(url).pathname}`, { method });
    },
  });
  const host = `127.0.0.1:${front.port}`;
  const secret = { data: { ".dockerconfigjson": btoa(JSON.stringify({ auths: { [host]: { auth } } })) } };
  let now = NOW;
  const kube = { get: async (_resource, { namespace }) => (namespace === "ours" ? secret : undefined) };
  const cache = new SchemaCache({ kube, now: () => now }, {}, () => {});
  const woken = new Set();
  cache.onRead = (key) => woken.add(key);
  const get = (namespace, key = "0") =>
    cache.get({ image: `${host}/m:v1`, namespace, jobs: { imagePullSecrets: [{ name: "pull" }] } }, key);
  async function schemaFor(namespace) {
    await until("the label", () => get(namespace).is === "read");
    return get(namespace).schema;
  }

  await registry.push("m", { [LABEL]: JSON.stringify(SCHEMA) });
  for (let key = 0; key < 1000; key++) expect(get("ours", `${key}`)).toEqual({ is: "reading" });
  expect([await schemaFor("ours"), woken.size, requests.splice(0)]).toEqual([SCHEMA, 1000, ["HEAD", "GET", "GET"]]);
  expect(await schemaFor("theirs")).toBeUndefined();
  now += SCHEMA_MAX_AGE;
  expect([await schemaFor("ours"), requests]).toEqual([SCHEMA, ["HEAD"]]);
  await registry.push("m", { [LABEL]: '{"type":"object"}' });
  now += SCHEMA_MAX_AGE;
  expect(await schemaFor("ours")).toEqual({ type: "object" });
  await registry.push("m", { [LABEL]: '{"type":"object"}', "io.captf.module-layer": "one that is not the last" });
  now += SCHEMA_MAX_AGE;
  expect(await schemaFor("ours")).toBeUndefined();
});
