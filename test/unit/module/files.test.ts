// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are HCL's templates
import { describe, expect, test } from "bun:test";
import { realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { layOutModule } from "../../../lib/module/files/layout.ts";
import { lintPackedFiles, lintSourceFiles } from "../../../lib/module/lint/files.ts";
import { mustRun } from "../../support/programs.ts";
import { tree } from "../../support/tree.ts";

const KEY = "-----BEGIN EC PRIVATE KEY-----\nMHcCAQEE\n-----END EC PRIVATE KEY-----\n";
const empty = (names) => Object.fromEntries(names.split(" ").map((name) => [name, ""]));

function packedIn(root, include = []) {
  const module = realpathSync(root);
  const { packed } = layOutModule(module, [], { include, own: [] }).top.folder.contents;
  return packed.filter((path) => !path.endsWith("ignore") && statSync(join(module, path)).isFile()).sort();
}

const packed = (files, include = []) => packedIn(join(tree({ "m/.gitignore": "", ...files }), "m"), include).join(" ");
const inModule = (files) => Object.fromEntries(Object.entries(files).map(([path, text]) => [`m/${path}`, text]));

describe("a build leaves out", () => {
  test("what is private by its name, and keeps what only looks like it", () => {
    const secret = `.git/config .terraform/a terraform.tfstate a.tfstate.backup terraform.tfstate.d/a a.auto.tfvars.json .env prod.env tfplan plan.out state.json id_rsa id_ed25519_old tls.key a.p12 .ssh/config kubeconfig dev.kubeconfig admin.conf .aws/config .netrc gcp-credentials.json clouds.yaml credentials.tfrc.json`;
    const plain = `.terraform.lock.hcl ca.pem cloud.env.tftpl credentials.tf credentials/main.tf id_rsa.pub kubeconfig.tf kubeconfig.tftpl state/main.tf tfstate.tf tfvars.tf`;
    expect(packed(inModule(empty(`${secret} ${plain}`)))).toBe(plain);
  });

  test.each([
    [KEY, false],
    [JSON.stringify({ type: "service_account", private_key: KEY }), false],
    ["-----BEGIN PRIVATE KEY-----\n${key}\n-----END PRIVATE KEY-----", true],
    ["-----BEGIN CERTIFICATE-----\nMIIB\n", true],
    ['{"version": 4, "terraform_version": "1.11.5", "lineage": "a"}', false],
    [`PK\x03\x04${"\0".repeat(26)}tfplan`, false],
    ["clusters: []\nusers:\n- user:\n    client-key-data: LS0tLS1CRUdJTiB\n", false],
    ["clusters: []\nusers:\n- user:\n    token: ${token}\n", true],
  ])("or keeps %j by its content: %p", (content, kept) => expect(packed({ "m/a": content })).toBe(kept ? "a" : ""));

  const FILES = inModule(empty("a.txt c++ d/a.txt d/b e/d/b"));
  test.each([
    ["m/.gitignore", "a.txt", "c++ d/b e/d/b"],
    ["m/.dockerignore", "a.txt", "c++ d/a.txt d/b e/d/b"],
    ["m/.terraformignore", "a.txt", "c++ d/b e/d/b"],
    ["m/.terraformignore", "/a.txt\nc++/", "c++ d/a.txt d/b e/d/b"],
    ["m/.gitignore", "d/b", "a.txt c++ d/a.txt e/d/b"],
    ["m/.terraformignore", "d/b", "a.txt c++ d/a.txt"],
    ["m/.gitignore", "d/\n!d/b", "a.txt c++"],
    ["m/.terraformignore", "d/\n!/d/b", "a.txt c++ d/b"],
    ["m/.dockerignore", "*\n!d/b", "d/b"],
    ["m/.dockerignore", "\ufeffc++\r\n# d\r\n  ./e/ \r\nA.TXT", "a.txt d/a.txt d/b"],
    ["m/d/.gitignore", "b", "a.txt c++ d/a.txt e/d/b"],
    [".gitignore", "*.txt\n/m/e", "c++ d/b"],
    [".dockerignore", "m/d", "a.txt c++ e/d/b"],
    [".gitignore", "m/\n*.txt", "c++ d/b e/d/b"],
    [".gitignore", "*", "a.txt c++ d/a.txt d/b e/d/b"],
  ])("what %s lists as %j", (name, patterns, expected) =>
    expect(packed({ ...FILES, ".git/HEAD": "", [name]: patterns })).toBe(expected),
  );

  test("nothing for a .gitignore above the checkout, and never the lock file", () => {
    const files = {
      ".gitignore": "a",
      "m/.git": "",
      "m/.dockerignore": ".*",
      ...inModule(empty("a .terraform.lock.hcl")),
    };
    expect(packed(files)).toBe(".terraform.lock.hcl a");
  });

  test("exactly what Git ignores", async () => {
    const paths = "m/a m/b.x m/d/a m/d/b.x m/d/e/a m/e/d/b.x";
    const part = fc.constantFrom("a", "d", "e", "*.x", "?.x", "[ab]*", "**/a", "d/e", "d/*", "e/**");
    const line = fc.tuple(
      fc.constantFrom("", "", "!"),
      fc.constantFrom("", "", "/"),
      part,
      fc.constantFrom("", "", "/"),
    );
    const listing = fc.array(line, { maxLength: 3 }).map((lines) => lines.map((one) => one.join("")).join("\n"));
    const property = fc.asyncProperty(listing, listing, listing, async (top, own, inner) => {
      const cwd = tree({ ...empty(paths), ".gitignore": top, "m/.gitignore": own, "m/d/.gitignore": inner });
      await mustRun(["git", "init", "--template="], { cwd });
      const listed = await mustRun(["git", "ls-files", "-o", "--exclude-standard"], { cwd: join(cwd, "m") });
      expect(packedIn(join(cwd, "m"))).toEqual(listed.split("\n").filter((path) => path && !path.endsWith("ignore")));
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test.each([
    [".gitignore", Buffer.from("\ufeffa\n", "utf16le"), ".gitignore is not UTF-8"],
    [".dockerignore", "[a", ".dockerignore has an invalid pattern"],
  ])("nothing unnoticed when %s cannot be read", (name, content, message) =>
    expect(() => packed({ [`m/${name}`]: content })).toThrow(message),
  );

  const LINKS = {
    ...empty("home/note home/id_rsa m/a m/hidden/b m/terraform.tfstate"),
    "m/.gitignore": "hidden/",
    "m/near": { link: "a" },
    "m/out": { link: "../home" },
    "m/note": { link: "../home/note" },
    "m/current": { link: "terraform.tfstate" },
    "m/shown": { link: "hidden/b" },
    "m/dangling": { link: "none" },
    "m/loop": { link: "loop" },
    "m/self": { link: "." },
  };
  test.each([
    [[], "a near"],
    [["out"], "a near out/note"],
    [["./note", "hidden/", "current"], "a current hidden/b near note"],
    [["."], "a hidden/b near shown"],
  ])("links that lead out or to what is left out, except %j", (include, expected) =>
    expect(packed(LINKS, include)).toBe(expected),
  );

  test("the neighbours of a private file that is included", () =>
    expect(packed(inModule(empty(".ssh/config .ssh/id_rsa")), [".ssh/config"])).toBe(".ssh/config"));
});

describe("lint finds a file that the image would lack", () => {
  const BESIDE = {
    ...empty("above m/kept m/gone m/tls.key m/some/kept m/some/gone m/built/a.zip"),
    "m/.gitignore": "gone\nbuilt/\n*override.tf",
  };
  const lacks = (files, include = []) =>
    lintSourceFiles(join(tree({ ...BESIDE, ...files }), "m"), "tofu", { include }).map(
      ({ file, line, message }) => `${file}:${line} ${message}`,
    );

  test.each([
    ['file("${path.module}/kept")', undefined],
    ['file("${path.module}/gone")', "lack gone, since .gitignore lists it. To pack it, pass --include gone."],
    ['filebase64sha256("${path.module}/built/a.zip")', "lack built/a.zip, since built is left out"],
    ['templatefile("${path.module}/tls.key", {})', "it looks like a private key"],
    ['file("${path.module}/no ne")', "reads no ne, which does not exist"],
    ['file("${path.module}/../above")', "outside the module's folder"],
    ['file(format("%s/gone", path.module))', "lack gone"],
    ['file(join("/", [abspath(path.module), "gone"]))', "lack gone"],
    ['file("${local.some}/gone")', "lack some/gone"],
    ["file(local.circle)", undefined],
    ['file("kept")', "Start the path with path.module"],
    ['file("${path.root}/kept")', "Start the path with path.module"],
    ['file("/etc/absent")', undefined],
    ["file(var.path)", undefined],
    ['try(file("${path.module}/none"), "")', undefined],
    ['var.a ? file("${path.module}/none") : ""', undefined],
    ['fileexists("${path.module}/gone")', "lack gone"],
    ['file("${path.module}/some/${var.name}")', undefined],
    ['file("${path.module}/built/${var.name}.zip")', "lack built/a.zip"],
    ['fileset(path.module, "some/*")', "lack some/gone"],
    ['fileset("${path.module}/some", "k*")', undefined],
    ["\"sh ${path.module}/kept && sh '${path.module}/gone' now\"", "lack gone"],
    ['"${path.module}/none"', undefined],
  ])("in %s", (expression, expected) => {
    const locals = 'locals {\n  some = "${path.module}/some"\n  circle = local.circle\n';
    const native = lacks({ "m/main.tf": `${locals}}\noutput "a" {\n  value = [\n    ${expression}\n  ]\n}\n` });
    const json = lacks({
      "m/main.tf": `${locals}}\n`,
      "m/a.tf.json": JSON.stringify({ output: { a: { value: `\${${expression}}` } } }),
    });
    const at = (place) => (expected ? [expect.stringMatching(`^${place} .*${RegExp.escape(expected)}`)] : []);
    expect([native, json]).toEqual([at("main.tf:7"), at("a.tf.json:1")]);
  });

  test.each([
    [{ "m/main.tf": "", "m/override.tf": "" }, ["override.tf:1"]],
    [{ "v.tf": "", "m/v.tf": { link: "../v.tf" } }, ["v.tf:1"]],
    [{ "m/main.tf": 'module "a" { source = "./built" }', "m/built/main.tf": "" }, ["built/main.tf:1"]],
    [{ "m/main.tf": 'module "a" { source = "./" }' }, []],
    [{ "m/main.tf": 'module "a" { source = "../c" }', "c/a.tf": 'locals { a = file("${path.module}/a.tf") }' }, []],
    [
      { "m/main.tf": 'module "a" { source = "../c" }', "c/a.tf": 'locals { a = file("${path.module}/../above") }' },
      ["../c/a.tf:1"],
    ],
    [{ "m/main.tf": 'resource "local_file" "a" { filename = "${path.module}/tls.key" }' }, []],
    [{ "m/main.tf": 'data "archive_file" "a" { source_dir = "${path.module}/some" }' }, ["main.tf:1"]],
  ])("in %j", (files, expected) => expect(lacks(files).map((lack) => lack.split(" ")[0])).toEqual(expected));

  test("in an image only if it is not there", () => {
    const reads = ["tls.key", "../above", "none"].map((name, index) => `a${index} = file("\${path.module}/${name}")`);
    const root = tree({ ...BESIDE, "m/main.tf": `locals {\n${reads.join("\n")}\n}\n` });
    expect(
      lintPackedFiles(root, { directory: join(root, "m"), layout: "generated" }, "tofu").map(({ line }) => line),
    ).toEqual([4]);
  });
});
