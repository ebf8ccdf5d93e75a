import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { checkArgs } from "../../cmd/check-args.ts";
import { command } from "../../cmd/command.ts";
import { address, duration, textFlag, toggle, whole } from "../../cmd/flags.ts";
import { addonSets, addons } from "../../lib/api/addons.ts";
import { customResourceDefinitions } from "../../lib/install/crds.ts";
import { ADAPTERS } from "../../lib/kinds/index.ts";
import { parseYaml } from "../../lib/kube/manifests.ts";
import { generatedFiles } from "../../scripts/generated.ts";
import { ROOT } from "../support/programs.ts";

test("the generated files are current; if not, run: npm run generate", async () => {
  const files = await generatedFiles();
  for (const [path, content] of Object.entries(files))
    expect(readFileSync(join(ROOT, path), "utf8") === content, path).toBe(true);
  expect(readdirSync(join(ROOT, "crds")).filter((name) => !files[`crds/${name}`])).toEqual([]);
});

test("every field of every kind has a description, and none has a default", () => {
  const faults = (schema, path) => [
    ...Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
      ...(field.description && !("default" in field) ? [] : [`${path}.${name}`]),
      ...faults(field, `${path}.${name}`),
    ]),
    ...(schema.items ? faults(schema.items, path) : []),
  ];
  const crds = customResourceDefinitions();
  expect(crds).toHaveLength(17);
  // The API server allows no description on metadata.
  const defaulted = {
    // kstatus takes an object with no status for one that is up to date.
    ...Object.fromEntries([...ADAPTERS, addons, addonSets].map(({ kind }) => [kind, [".status"]])),
    // These have no controller, and nothing that a user sets.
    TerraformNoBootstrap: [
      ".spec",
      ".status",
      ".status.dataSecretName",
      ".status.initialization",
      ".status.initialization.dataSecretCreated",
    ],
    TerraformNoBootstrapTemplate: [".spec", ".spec.template", ".spec.template.spec"],
  };
  for (const { spec } of crds)
    expect(faults(spec.versions[0].schema.openAPIV3Schema, "")).toEqual([
      ".metadata",
      ...(defaulted[spec.names.kind] ?? []),
    ]);
});

const leaf = command({
  meta: { description: "" },
  args: {
    v: { ...whole("", 0, 0), alias: "v", bare: "1" },
    wait: toggle(""),
    every: duration("", "1m"),
    listen: address("", ":80"),
  },
  passthrough: "more",
  run: () => 0,
});
const root = command({
  meta: { description: "" },
  args: { namespace: { ...textFlag("NAME", ""), alias: "n" } },
  subCommands: { leaf },
});

test.each([
  ["leaf", { wait: false, every: 60_000, listen: { hostname: "0.0.0.0", port: 80 } }],
  ["leaf -v --wait", { v: 1, wait: true }],
  ["leaf -v 4", { v: 4 }],
  ["-n=prod leaf --wait", { namespace: "prod", wait: true }],
  ["-n leaf leaf --wait=false", { namespace: "leaf", wait: false }],
  [
    "leaf -nprod --every 1h1.5s --listen=[::1]:8",
    { namespace: "prod", every: 3_601_500, listen: { hostname: "::1", port: 8 } },
  ],
  ["leaf --namespace=a=b --listen 0 -- --anything", { namespace: "a=b", listen: null }],
])("the arguments %s", async (line, values) => {
  expect((await checkArgs(root, "x", line.split(" "))).values).toMatchObject(values);
});

test.each([
  "leaf --wait no",
  "leaf --dryrun",
  "--wait leaf",
  "leaf --namespace --wait",
  "leaf -w",
  "leaf --constructor",
  "toString",
  "leaf --every=0",
])("the arguments %s are refused", (line) => expect(checkArgs(root, "x", line.split(" "))).rejects.toThrow("--help"));

test("YAML reads as kubectl reads it, however it was saved", () => {
  const clean = "---\n# nothing\n---\nflag: yes\nday: 2030-01-01\ntime: 12:30\n...\n";
  const saved = [
    clean,
    clean.replaceAll("\n", "\r"),
    `\ufeff${clean.replaceAll("\n", "\r\n")}`,
    Buffer.from(`\ufeff${clean}`, "utf16le"),
  ];
  for (const content of saved)
    expect(parseYaml(Buffer.from(content))).toEqual([{ flag: true, day: "2030-01-01", time: "12:30" }]);
});
