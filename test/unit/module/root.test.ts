// biome-ignore-all lint/suspicious/noTemplateCurlyInString: it is HCL
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { closestName } from "../../../lib/encoding/closest.ts";
import { loadConfiguration } from "../../../lib/hcl/load.ts";
import { ROLE_NAMES } from "../../../lib/kinds/index.ts";
import { localCalls } from "../../../lib/module/files/calls.ts";
import { layOutModule } from "../../../lib/module/files/layout.ts";
import { missingFiles } from "../../../lib/module/files/missing.ts";
import { rootOptionsOf, writeLocalRootTree } from "../../../lib/module/files/root.ts";
import { initModule } from "../../../lib/module/init.ts";
import { expectedDeclarations } from "../../../lib/module/inputs.ts";
import { readTestSetup } from "../../../lib/module/test/setup.ts";
import { LOCAL_HOST } from "../../../lib/runner/host.ts";
import { moduleInImage } from "../../../lib/runner/image-layout.ts";
import { pinnedPrefix, scratch } from "../../support/programs.ts";
import { tree } from "../../support/tree.ts";

const calling = (source) => `module "m" { source = "${source}" }\n`;
const reading = (path) => `locals { a = file("${path}") }\n`;

/** The files that an image would have of the root module repo/prod. */
function packed(files, flags = {}) {
  const top = tree({ "repo/.git/HEAD": "", "repo/prod/main.tf": "", ...files });
  const [module, target] = [join(top, "repo/prod"), scratch()];
  const root = rootOptionsOf(module, "tofu", { layout: "root" });
  const layout = layOutModule(module, localCalls(module, "tofu"), { include: flags.include ?? [], own: [], root });
  const [missing] = missingFiles(layout, "tofu");
  if (missing) throw new Error(missing.message);
  writeLocalRootTree(module, root, target, flags);
  return [...new Bun.Glob("**").scanSync(target)].filter((name) => name !== "prod/main.tf").sort();
}

describe("a root module's image", () => {
  const secret = { "repo/prod/main.tf": 'variable "p" { sensitive = true }', "repo/prod/terraform.tfvars": 'p = "x"' };

  test.each([
    [
      { "repo/prod/a.auto.tfvars.json": "{}", "repo/prod/dev.tfvars": "", "repo/prod/sub/terraform.tfvars": "" },
      {},
      ["prod/a.auto.tfvars.json"],
    ],
    [{ "repo/.gitignore": "*.tfvars", "repo/prod/terraform.tfvars": "" }, {}, []],
    [{ "repo/prod/eu.tfvars": "", "repo/prod/eu.auto.tfvars": { link: "eu.tfvars" } }, {}, ["prod/eu.auto.tfvars"]],
    [secret, { include: ["terraform.tfvars"] }, ["prod/terraform.tfvars"]],
    [{ "repo/prod/main.tf": reading("../files/a"), "repo/files/a": "", "repo/files/b": "" }, {}, ["files/a"]],
    [{ "repo/prod/main.tf": calling("../m"), "repo/m/main.tf": "", "repo/m/terraform.tfvars": "" }, {}, ["m/main.tf"]],
  ])("of %j with %j has %j", (files, flags, expected) => {
    expect(packed(files, flags)).toEqual(expected);
  });

  test.each([
    [
      { "repo/prod/main.tf": calling("../../m"), "m/main.tf": "" },
      /^module m is in .*, outside the build context .*repo;/,
    ],
    [{ "repo/prod/main.tf": reading("${path.module}/../../a"), a: "" }, "outside the build context"],
    [{ "repo/prod/main.tf": reading("../id_rsa"), "repo/id_rsa": "" }, "it looks like a private key"],
    [secret, "terraform.tfvars sets the sensitive variable p"],
    [{ "repo/prod/x.tofu": "terraform {\n  encryption {}\n}\n" }, /^x.tofu:2: .* encryption block/],
    [{ "repo/prod/x.tf.json": '{"terraform": {"encryption": {}}}' }, /^x.tf.json:1: .* encryption block/],
    [
      { "repo/prod/main.tf": calling("../m"), "repo/m/a.tf": "locals { a = tofu.workspace }" },
      "../m/a.tf:1 reads the workspace",
    ],
  ])("of %j is refused", (files, cause) => {
    expect(() => packed(files)).toThrow(cause);
  });

  const found = (files) => {
    const top = tree(files);
    const { layout, directory } = moduleInImage(LOCAL_HOST, { module: join(top, "module"), root: join(top, "root") });
    return [layout, directory.slice(top.length)];
  };

  test("shows its layout by its files", () => {
    expect(found({ "module/main.tf": "", "root/notes": "" })).toEqual(["generated", "/module"]);
    expect(found({ "root/main.tf": "" })).toEqual(["root", "/root"]);
    expect(found({ "root/a/main.tf": "", "root/.captf-root": "\ufeffa\r\n" })).toEqual(["root", "/root/a"]);
    expect(() => found({ "module/main.tf": "", "root/main.tf": "" })).toThrow("The image has two layouts");
    for (const pointer of ["b", "../a"])
      expect(() => found({ "a/main.tf": "", "root/.captf-root": pointer })).toThrow("no root module");
  });
});

test.each(ROLE_NAMES)("init adds to a root module the outputs of a %s that it lacks, once", (role) => {
  const [own, ...lacking] = expectedDeclarations(role, "root").outputs;
  const folder = tree({ "main.tf": `output "${own}" { value = 1 }\n` });
  const [file, ...more] = initModule(folder, role);
  const { blocks, errors } = loadConfiguration(folder, "tofu");
  expect([more, errors]).toEqual([[], []]);
  const added = blocks.filter(({ place }) => place.file === "captf-root.tf");
  expect(added.map(({ labels }) => labels[0])).toEqual(lacking.filter((name) => name !== "kubeconfig_expires_at"));
  expect(added.filter(({ attributes }) => attributes.get("value").source !== "null")).toEqual([]);
  const text = readFileSync(file, "utf8");
  expect(() => initModule(folder, role, "root")).toThrow("captf-root.tf exists");
  expect(readFileSync(file, "utf8")).toBe(text);
});

test("a second init does not make a root module of a starter", () => {
  const folder = scratch();
  initModule(folder, "machine");
  expect(() => initModule(folder, "machine")).toThrow("exists, so nothing was written");
});

test("a test never imports what it would then destroy", async () => {
  const folder = tree({ "main.tf": 'import {\n  to = a.b\n  id = "x"\n}\n' });
  const flags = { role: "cluster", layout: "root", runtime: join(await pinnedPrefix(), "bin/tofu") };
  await expect(readTestSetup(folder, flags)).rejects.toThrow("main.tf:1: a test would import");
});

test.each([
  ["regoin", ["cidr", "region", "regions"], "region"],
  ["VPC-ID", ["vpc", "vpc_id"], "vpc_id"],
  ["a", [], undefined],
])("the closest to %s of %j is %s", (name, candidates, closest) => {
  expect(closestName(name, candidates)).toBe(closest);
});
