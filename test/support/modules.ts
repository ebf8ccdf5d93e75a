import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { initModule } from "../../lib/module/init.ts";
import { scratch } from "./programs.ts";

/** What init writes, with changes: a file's content, or a function of its present text. */
export function moduleWith(role, files = {}) {
  const directory = join(scratch("module"), "module");
  initModule(directory, role);
  for (const [name, content] of Object.entries(files)) {
    const file = join(directory, name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === "function" ? content(readFileSync(file, "utf8")) : content);
  }
  return directory;
}

export const without = (type, name) => (text) => text.replace(new RegExp(`${type} "${name}" \\{[^]*?\\n\\}\\n`), "");
export const output = (name, value) => `output "${name}" {\n  value = ${value}\n}\n`;
const variable = (name, body) => `variable "${name}" {\n  ${body}\n}\n`;
const typed = (name, type) => ({ "override.tf": variable(name, `type = ${type}`) });
const child = (argument) => `module "c" {\n  source = "./c"\n  ${argument}\n}\n`;
const json = (value) => JSON.stringify(value, null, 2);
const untagged = (text) => text.replaceAll("var.captf_tags", "{}");

/**
 * Changes to a cluster module, and lint's findings as `id file:line`, for both runtimes or for each.
 * The runtimes refuse a module exactly if it has a finding in REFUSED, which test/ctl checks.
 */
export const REFUSED = /^(syntax|child-\w+|input-\w+|name-reserved|import-block) /;
export const LINT_CASES = [
  ["CRLF and a byte order mark", { "captf.tf": (text) => `\ufeff${text.replaceAll("\n", "\r\n")}` }, []],
  ["a comment in Latin-1", { "x.tf": Buffer.from("# caf\xe9\n", "latin1") }, []],
  ["NUL in a comment", { "x.tf": "# a note \0 here\nlocals {}\n" }, []],
  ["files that are not read", { ".x.tf": "{", "x.tf~": "{", "child/x.tf": "{", "x.tf.bak": "{" }, []],
  [
    "what the grammar needs respelled",
    {
      "x.tf":
        'locals {\n  n = 1e3\n  s = [{ a = 1 }][ * ].a\n  m = [for k in ["k"] : {\n    a = k\n    (k) = 2\n    -1 = 3\n  }]\n}\n',
    },
    [],
  ],
  ["CR alone", { "x.tf": "locals {}\rlocals {}\r" }, ["syntax x.tf:1"]],
  ["UTF-16", { "x.tf": Buffer.from("\ufefflocals {}\n", "utf16le") }, ["syntax x.tf:1"]],
  ["a missing value", { "x.tf": "locals {\n  a = 1\n}\nlocals { b = }\n" }, ["syntax x.tf:4"]],
  ["an argument at the top", { "x.tf": "\nregion = 1\n" }, ["syntax x.tf:2"]],
  ["a byte order mark in JSON", { "x.tf.json": "\ufeff{}" }, ["syntax x.tf.json:1"]],
  ["a trailing comma in JSON", { "x.tf.json": '{\r\n"locals": {},\r\n}' }, ["syntax x.tf.json:3"]],
  ["a second declaration", { "x.tf": variable("cidr", "") }, ["syntax x.tf:1"]],
  ["an override of nothing", { "a_override.tf": variable("other", "") }, ["syntax a_override.tf:1"]],
  ["a missing input", { "captf.tf": without("variable", "captf_object") }, ["input-missing captf.tf:1"]],
  [
    "an input only in a comment and a heredoc",
    {
      "captf.tf": without("variable", "captf_object"),
      "x.tf": '/*\nvariable "captf_object" {}\n*/\nlocals {\n  a = <<-E\nvariable "captf_object" {}\n  E\n}\n',
    },
    ["input-missing captf.tf:1"],
  ],
  [
    "an input in JSON, with lists, comments and a repeated key",
    {
      "captf.tf": without("variable", "captf_object"),
      "x.tf.json":
        '{"//": "c", "variable": [{"captf_object": [{"//": "c", "type": "map"}]}], "variable": {"b": {"default": 1}}}',
    },
    [],
  ],
  [
    "an input only in a .tofu file",
    { "captf.tf": without("variable", "captf_object"), "x.tofu": "variable captf_object {}\n" },
    { tofu: [], terraform: ["input-missing captf.tf:1"] },
  ],
  ["a .tofu file hides its twin", { "x.tf": "{", "x.tofu": "" }, { tofu: [], terraform: ["syntax x.tf:1"] }],
  ["a .tofu.json file too", { "x.tf.json": "{", "x.tofu.json": "{}" }, { tofu: [], terraform: ["syntax x.tf.json:1"] }],
  ["but not a file of the other syntax", { "x.tf.json": "{", "x.tofu": "" }, ["syntax x.tf.json:1"]],
  ["an object with fewer attributes", typed("captf_object", "object({ name = string })"), []],
  ["an optional attribute", typed("captf_object", 'object({ name = string, uid = optional(string, "") })'), []],
  ["a boolean as a string", typed("control_plane_initialized", "string"), []],
  ["a map of strings and numbers", typed("control_plane_endpoint", "map(any)"), []],
  ["a further attribute", typed("captf_object", "object({ uid = string })"), ["input-type override.tf:2"]],
  ["a map of lists and strings", typed("cluster_network", "map(any)"), ["input-type override.tf:2"]],
  ["a boolean as a number", typed("control_plane_initialized", "number"), ["input-type override.tf:2"]],
  ["a type in quotes", typed("captf_contract", '"string"'), ["input-type override.tf:2"]],
  [
    "a wrong type in JSON",
    { "override.tf.json": json({ variable: { captf_contract: { type: "list(string)" } } }) },
    ["input-type override.tf.json:4"],
  ],
  [
    "the last override wins",
    { "a_override.tf": variable("captf_contract", "type = number"), ...typed("captf_contract", "string") },
    [],
  ],
  [
    "an input that may not be null",
    { "override.tf": variable("kubernetes_version", "nullable = false") },
    ["input-nullable override.tf:2"],
  ],
  [
    "the same with a default",
    { "override.tf": variable("kubernetes_version", 'nullable = false\n  default = "v1"') },
    [],
  ],
  ["a reserved prefix", { "x.tf": variable("captf_cluster_outputs", "") }, ["name-reserved x.tf:1"]],
  ["the same with a default", { "x.tf": variable("captf_x", "default = 1") }, ["name-unsettable x.tf:1"]],
  ["the cluster's exports with a null default", { "x.tf": variable("captf_cluster_outputs", "default = null") }, []],
  ["a child that does not parse", { "x.tf": child(""), "c/a.tf": "\nlocals { b = }\n" }, ["syntax c/a.tf:2"]],
  ["a child that is not there", { "x.tf": child("") }, ["child-missing x.tf:2"]],
  [
    "a misspelt argument",
    { "x.tf": child("sise = 1"), "c/a.tf": variable("size", "") },
    ["child-argument x.tf:3", "child-argument x.tf:1"],
  ],
  [
    "an import block in a child",
    {
      "x.tf": child(""),
      "c/a.tf": 'import {\n  to = terraform_data.a\n  id = "x"\n}\nresource "terraform_data" "a" {}\n',
    },
    { tofu: ["import-block c/a.tf:1"], terraform: [] },
  ],
  [
    "tags that a child drops, and its backend",
    {
      "main.tf": untagged,
      "x.tf": child("t = var.captf_tags"),
      "c/a.tf": `${variable("t", "")}terraform {\n  backend "local" {}\n}\n`,
    },
    ["tags-unused captf.tf:18"],
  ],
  ["the name of a meta-argument", { "x.tf": variable("version", "default = 1") }, ["name-reserved x.tf:1"]],
  ["a backend", { "x.tf": 'terraform {\n  backend "local" {}\n}\n' }, ["backend x.tf:2"]],
  ["a cloud block in JSON", { "x.tf.json": json({ terraform: { cloud: {} } }) }, ["backend x.tf.json:3"]],
  [
    "an import block",
    { "x.tf": 'import {\n  to = terraform_data.network\n  id = "x"\n}\n' },
    { tofu: ["import-block x.tf:1"], terraform: [] },
  ],
  ["a file of values", { "a.auto.tfvars": "{" }, ["tfvars-ignored a.auto.tfvars:1"]],
  ["no health", { "main.tf": without("output", "health") }, []],
  ["no exports", { "main.tf": without("output", "exports") }, ["output-undeclared main.tf:1"]],
  [
    "a health of no known state",
    { "override.tf": output("health", '{ state = "ok" }') },
    ["output-invalid override.tf:2"],
  ],
  [
    "tags that reach only a local and a text",
    {
      "main.tf": untagged,
      "x.tf": 'locals { t = var.captf_tags }\nresource "terraform_data" "x" { input = "$${var.captf_tags}" }\n',
    },
    ["tags-unused captf.tf:18"],
  ],
  [
    "tags that reach a resource through locals, in JSON",
    {
      "main.tf": untagged,
      "x.tf": "locals {\n  a = merge(local.b, {})\n  b = var.captf_tags\n}\n",
      // biome-ignore lint/suspicious/noTemplateCurlyInString: it is HCL
      "x.tf.json": json({ resource: { terraform_data: { x: { input: { tags: "${local.a}" } } } } }),
    },
    [],
  ],
].map(([name, files, found]) => [name, files, Array.isArray(found) ? { tofu: found, terraform: found } : found]);
