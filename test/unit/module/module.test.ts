import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { reservedNames } from "../../../lib/api/contract.ts";
import { acceptsValue, parseType } from "../../../lib/hcl/types.ts";
import { adapterOfRole, ROLE_NAMES } from "../../../lib/kinds/index.ts";
import { initModule } from "../../../lib/module/init.ts";
import { inputsOf } from "../../../lib/module/inputs.ts";
import { SEVERITIES } from "../../../lib/module/lint/findings.ts";
import { labelFindings } from "../../../lib/module/lint/image.ts";
import { lintDirectory } from "../../../lib/module/lint/rules.ts";
import { readValueFile, readVariables } from "../../../lib/module/test/values.ts";
import { LINT_CASES, moduleWith, output, without } from "../../support/modules.ts";
import { ROOT, scratch } from "../../support/programs.ts";

const linted = (directory, role, runtime = "tofu") =>
  lintDirectory(directory, role, runtime).map(({ id, file, line }) => `${id} ${file}:${line}`);

function saved(name, content) {
  const file = join(scratch(), name);
  writeFileSync(file, content);
  return file;
}

describe("init", () => {
  test.each([...ROLE_NAMES])("each input of a %s is described, reserved, and of a type that takes it", (role) => {
    for (const { name, type, description, samples } of inputsOf(role)) {
      expect(description, name).not.toBe("");
      expect(name.startsWith("captf_") || reservedNames(adapterOfRole(role)).includes(name), name).toBe(true);
      expect(samples.filter((sample) => !acceptsValue(parseType(type), sample))).toEqual([]);
    }
  });

  test("it writes no starter beside a module that is there", () => {
    const file = saved("mine.tofu", "# mine");
    expect(() => initModule(join(file, ".."), "machine", "generated")).toThrow("mine.tofu exists");
    expect(() => initModule(file, "machine")).toThrow("is not a directory");
    expect([readdirSync(join(file, "..")), readFileSync(file, "utf8")]).toEqual([["mine.tofu"], "# mine"]);
  });
});

describe("lint", () => {
  test.each(LINT_CASES)("%s", (_name, files, expected) => {
    const directory = moduleWith("cluster", files);
    expect({ tofu: linted(directory, "cluster"), terraform: linted(directory, "cluster", "terraform") }).toEqual(
      expected,
    );
  });

  test("a root module may have what only a root can, and needs no input", () => {
    const directory = moduleWith("cluster", {
      "captf.tf": "",
      "x.tf": 'terraform {\n  backend "s3" {}\n}\nprovider "aws" {}\nimport {\n  to = a.b\n  id = "x"\n}\n',
      "terraform.tfvars": "",
    });
    const ids = (layout) => [...new Set(lintDirectory(directory, "cluster", "tofu", layout).map(({ id }) => id))];
    expect([ids("root"), ids("generated")]).toEqual([
      [],
      ["input-missing", "backend", "import-block", "tfvars-ignored"],
    ]);
  });

  const passing = (value) => ({
    "x.tf": `module "c" {\n  source = "./c"\n  data = ${value}\n}\n`,
    "c/a.tf": 'variable "data" {}\nresource "terraform_data" "a" { input = nonsensitive(var.data) }\n',
  });
  const fetched = (source) => ({
    "x.tf": `module "c" { source = "${source}" }`,
    ".terraform/modules/modules.json": JSON.stringify({
      Modules: [{ Key: "c", Source: "registry.example/a/b/c", Dir: ".terraform/modules/c" }],
    }),
    ".terraform/modules/c/a.tf": "{",
  });
  const unmasked = (value) => ({ "x.tf": `locals {\n  a = nonsensitive(${value})\n}\n` });
  test.each([
    ["machine", { "main.tf": without("output", "provider_id") }, ["output-missing main.tf:1"]],
    ["machinepool", { "main.tf": without("output", "provider_id") }, ["output-undeclared main.tf:1"]],
    ["machinepool", { "main.tf": without("output", "provider_id_list") }, ["output-missing main.tf:1"]],
    ["machinepool", { "override.tf": output("replicas", "-1") }, ["output-invalid override.tf:2"]],
    ["machine", { "override.tf": output("addresses", "null") }, []],
    ["machine", { "override.tf": 'variable "captf_cluster_outputs" { type = object({ a = string }) }' }, []],
    ["machine", { "override.tf": 'variable "bootstrap_data" { sensitive = "true" }' }, []],
    [
      "machine",
      { "override.tf": 'variable "bootstrap_data" { sensitive = false }' },
      ["bootstrap-not-sensitive captf.tf:3"],
    ],
    ["machine", unmasked(" base64decode(var.bootstrap_data) "), ["bootstrap-unmasked x.tf:2"]],
    ["machine", unmasked("sha256(var.bootstrap_data)"), []],
    ["machine", passing("var.bootstrap_data"), ["bootstrap-unmasked c/a.tf:2"]],
    ["machine", passing("sha256(var.bootstrap_data)"), []],
    ["machine", { "main.tf": (text) => text.replaceAll("var.captf_tags", "{}"), ...passing("var.captf_tags") }, []],
    ["machine", { "x.tf": 'module "c" { source = "./" }' }, ["child-missing x.tf:1"]],
    ["machine", fetched("a/b/c"), ["syntax .terraform/modules/c/a.tf:1"]],
    ["machine", fetched("a/b/other"), []],
    ["controlplane", {}, []],
    [
      "controlplane",
      { "override.tf": 'output "kubeconfig" { sensitive = false }' },
      [expect.stringMatching(/^output-not-sensitive main.tf/)],
    ],
    ...["kubeconfig", "kubernetes_version", "control_plane_endpoint"].map((name) => [
      "controlplane",
      { "main.tf": without("output", name) },
      ["output-missing main.tf:1"],
    ]),
  ])("a %s with change %#", (role, files, expected) => expect(linted(moduleWith(role, files), role)).toEqual(expected));

  test.each([
    ["cluster", "cluster"],
    ["machine", "machine"],
    ["pool", "machinepool"],
  ])("the example %s has no findings, nor has that for AWS", (name, role) => {
    for (const folder of ["modules", "aws"]) expect(linted(join(ROOT, "examples", folder, name), role)).toEqual([]);
  });

  test.each([
    ["eks-network", "cluster"],
    ["eks-control-plane", "controlplane"],
    ["eks-node-group", "machinepool"],
  ])("the example %s has no findings", (name, role) =>
    expect(linted(join(ROOT, "examples/aws", name), role)).toEqual([]),
  );

  const LABELS = {
    "io.captf.contract": "v1alpha1",
    "io.captf.role": "machine",
    "io.captf.runtime": "tofu",
    "io.captf.runtime.version": "1.11.5",
  };
  test.each([
    [{}, []],
    [{ "io.captf.role": undefined }, ["label-missing"]],
    [{ "io.captf.role": "cluster", "io.captf.contract": "v2" }, ["label-invalid", "label-invalid"]],
    [{ "io.captf.runtime.version": "1.5.7" }, ["label-invalid"]],
    [{ "io.captf.runtime.version": "v1.5.7", "io.captf.runtime": "terraform" }, []],
    [{ "io.captf.capacity": '{"cpu": "many"}' }, ["label-invalid"]],
  ])("the labels %j", (changes, expected) =>
    expect([...labelFindings({ ...LABELS, ...changes }, "machine")].map(({ id }) => id)).toEqual(expected),
  );

  test("the manual lists each ID with its severity", () => {
    const rows = readFileSync(join(ROOT, "docs/guides/modules.md"), "utf8").matchAll(
      /^\| `(.+?)` \| (error|warning) \|/gm,
    );
    expect(Object.fromEntries([...rows].map(([, id, severity]) => [id, severity]))).toEqual(SEVERITIES);
  });
});

describe("the values of a test", () => {
  const TFVARS = '# c\nzone = "é $${a}\\n"\nsizes = [1e1, -2]\ntags = { a = true, "b c" : null }\n';
  test.each([
    ["A.TFVARS", TFVARS],
    ["a.tfvars", Buffer.from(`\ufeff${TFVARS.replaceAll("\n", "\r\n")}`, "utf16le")],
    ["a.yaml", '\ufeffzone: "é $\u007ba}\\n"\r\nsizes: [10, -2]\r\ntags: {a: yes, b c: ~}\r\n'],
    ["a.json", '\ufeff{"zone": "é $\u007ba}\\n",\t"sizes": [10, -2], "tags": {"a": true, "b c": null}}'],
  ])("%s is read, form %#", async (name, content) =>
    expect(await readValueFile(saved(name, content))).toEqual({
      zone: "é $\u007ba}\n",
      sizes: [10, -2],
      tags: { a: true, "b c": null },
    }),
  );

  test.each([
    ["a.json", '{"n": 12345678901234567890.5}'],
    ["a.tfvars", "n = 12345678901234567890.5"],
  ])("%s keeps every digit", async (name, content) =>
    expect(JSON.stringify(await readValueFile(saved(name, content)))).toBe('{"n":12345678901234567890.5}'),
  );

  test.each([
    ["a.yaml", "a: 1234567890123456789.5", "put that in quotes"],
    ["a.yaml", "a: 1\n---\nb: 2", "more than one document"],
    ["a.yaml", Buffer.from("a: caf\xe9", "latin1"), "not UTF-8"],
    ["a.yaml", "captf_tags: 1", "is reserved"],
    ["a.json", '{"a": {"b": 1, // hunter2\n "c": 2}}', "not valid JSON"],
    ["a.txt", 'a = "hunter2"', "must be named *.tfvars"],
    ["a.tfvars", '\na = upper("hunter2")', "a.tfvars:2: Write a as a plain value"],
  ])("%s with %j is refused", async (name, content, message) => {
    const refusal = await readVariables("cluster", { "var-file": [saved(name, content)] }).catch(String);
    expect(refusal).toContain(message);
    expect(refusal).not.toContain("hunter2");
  });

  test("--var wins, and only what came from a secret file is sensitive", async () => {
    const flags = {
      var: ["a=x=y"],
      "var-file": [saved("a", "a: 1\nb: 1\nc: 1")],
      "secret-var-file": [saved("b", "b: 2")],
    };
    expect(Object.fromEntries(await readVariables("cluster", flags))).toEqual({
      a: { value: "x=y", sensitive: false },
      b: { value: 2, sensitive: true },
      c: { value: 1, sensitive: false },
    });
  });
});
