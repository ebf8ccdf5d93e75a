import { expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseExact } from "../../../lib/encoding/json.ts";
import { interfaceLabels } from "../../../lib/module/build/interface.ts";
import { parseVariablesSchema, variableErrors } from "../../../lib/workspace/inputs/schema.ts";
import { ctl } from "../../support/ctl.ts";
import { startManager } from "../../support/manager.ts";
import { base64, TestNamespace } from "../../support/namespace.ts";
import { run, scratch } from "../../support/programs.ts";
import { guard, LOGIN, startRegistry } from "../../support/registry.ts";
import { test } from "../../support/scenario.ts";
import { tree } from "../../support/tree.ts";

const LABEL = "io.captf.variables-schema";
const labelOf = (directory, layout = "generated") =>
  interfaceLabels(directory, { role: "machine", layout, runtime: "tofu" })[LABEL];

const PRIMITIVES = [
  "3",
  "-1.5e3",
  "+.5",
  "5.",
  "1p4",
  "Inf",
  "NaN",
  "0x10",
  "1_000",
  " 3",
  "",
  "true",
  "True",
  "1",
  "0",
  1,
  0.5,
  true,
  null,
  [],
  {},
];
/** The body of a variable, and values to try on it. */
const CONVERSIONS = {
  "type = string": [...PRIMITIVES.slice(-6), parseExact("12345678901234567890.5")],
  "type = number": [...PRIMITIVES, parseExact("12345678901234567890.5")],
  "type = bool": PRIMITIVES,
  "type = any": ["a", null, [1, {}], { a: [] }],
  "type = list": [[1, "a"], "a"],
  "type = list(number)": [[], ["1", 2, null], ["a"], {}, "[1]", 1],
  "type = set(string)": [["a", "a", 1], [[]], { a: "a" }],
  "type = map(bool)": [{}, { a: "true", b: null }, { a: 1 }, []],
  "type = map(any)": [{ a: 1, b: "b" }, []],
  "type = tuple([string, number])": [[1, "2"], ["a"], ["a", 1, 2], ["a", "b"]],
  "type = object({})": [{ a: 1 }, []],
  "type = object({ a = number, b = optional(bool), c = optional(list(string), []) })": [
    { a: "1" },
    { a: null, b: null, c: null },
    { a: 1, more: [] },
    {},
    { a: 1, b: "no" },
    { a: 1, c: "a" },
    null,
  ],
  "type = list(object({ a = optional(object({ b = string }), { b = 1 }) }))": [
    [{}, { a: { b: 1, c: 2 } }, null],
    [{ a: {} }],
  ],
  "type = map(object({ a = any }))": [{ x: { a: 1 }, y: { a: "a" } }, { x: {} }],
  "type = string\nnullable = false": [null, "a"],
  "nullable = false": [null],
  'type = string\nnullable = false\ndefault = "a"': [null],
  "type = list(string)\nnullable = false": [[null]],
};

test.each(["tofu", "terraform"])(
  "the schema refuses exactly the values that %s refuses, in both layouts",
  async (runtime) => {
    const cases = Object.entries(CONVERSIONS)
      .flatMap(([body, values]) => values.map((value) => ({ body, value })))
      .map((one, index) => ({ ...one, name: `case_${index}_` }));
    const values = Object.fromEntries(cases.map(({ name, value }) => [name, value]));
    const each = (line) => cases.map(line).join("\n");
    const folder = tree({
      "root/main.tf": each(({ name, body }) => `variable "${name}" {\n${body}\n}`),
      "generated/main.tf": `${each(({ name }) => `variable "${name}" {}`)}\nmodule "role" {\nsource = "../root"\n${each(({ name }) => `${name} = var.${name}`)}\n}\n`,
      "values.tfvars.json": JSON.stringify(values),
    });
    const refusedIn = (text) => cases.filter(({ name }) => text.includes(name));
    const errors = variableErrors(parseVariablesSchema(labelOf(join(folder, "root"))), values, Object.keys(values));
    const refused = refusedIn([...errors].join());
    expect(refused.length).toBeGreaterThan(40);
    for (const layout of ["root", "generated"]) {
      const script = `${runtime} get && ${runtime} plan -json -var-file=../values.tfvars.json`;
      const { stdout } = await run(["sh", "-c", script], {
        cwd: join(folder, layout),
        env: { CHECKPOINT_DISABLE: "1" },
      });
      const lines = stdout.split("\n").filter((line) => line.includes('"severity":"error"'));
      expect(refusedIn(lines.map((line) => JSON.parse(line).diagnostic.detail).join()), layout).toEqual(refused);
    }
  },
);

test("wrong variables start no Job until they are fixed", async () => {
  const registry = await startRegistry();
  await using _registry = { [Symbol.asyncDispose]: registry.stop };
  using front = await guard(registry, "Bearer");
  const ns = await TestNamespace.create("unmanaged");
  const label = labelOf(
    tree({ "main.tf": 'variable "cloud" {}\nvariable "size" { type = number }\nvariable "zone" {}\n' }),
  );
  await registry.push("team/machine", { [LABEL]: label });
  await registry.push("public/plain", {});
  const bundle = join(scratch(), "ca.pem");
  writeFileSync(bundle, front.ca);
  await using _manager = await startManager(ns, [`--ca-bundle=${bundle}`]);
  const data = { ".dockerconfigjson": base64(JSON.stringify({ auths: { [front.host]: { auth: LOGIN } } })) };
  await ns.apply("v1", "Secret", { name: "pull" }, { type: "kubernetes.io/dockerconfigjson", data });
  const setValues = (values) => ns.secret("values", values, { "captf.io/variables": "true" });
  await setValues({ size: "hunter2", zome: "a" });
  await ns.externalCluster();
  const create = (name, image, jobs = undefined) =>
    ns.machine({
      name,
      spec: {
        source: { image: `${front.host}/${image}:v1` },
        variablesFrom: [{ secretRef: { name: "values" } }],
        jobs,
      },
    });
  const started = (machine) => machine.until("a Job", async () => (await machine.jobs("apply")).length > 0);

  const machine = await create("checked", "team/machine", { imagePullSecrets: [{ name: "pull" }] });
  const { message } = await machine.reaches("DependenciesReady", "VariablesInvalid");
  expect(message).toBe(
    `The variables do not fit the image ${front.host}/team/machine:v1: zome is not declared (the closest is zone); zone is required, and is not set; size must be a number.`,
  );
  const { stdout } = await ctl(ns, ["explain", "terraformmachine/checked", "-o", "json"]);
  expect(JSON.parse(stdout)).toMatchObject({ chain: [{ reason: "VariablesInvalid", message }] });
  await started(await create("no-login", "team/machine"));
  await started(await create("no-label", "public/plain"));
  expect(await machine.jobs()).toEqual([]);

  await setValues({ size: "3", zone: "a" });
  await started(machine);
  await machine.reaches("DependenciesReady", "DependenciesReady");
  await ns.pause();
});
