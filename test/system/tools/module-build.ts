import { describe, expect } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { writeArchive } from "../../../lib/oci/archive.ts";
import { makeImage } from "../../../lib/oci/image.ts";
import { HOST_ARCHITECTURE } from "../../../lib/oci/manifest.ts";
import { pullImage } from "../../../lib/oci/pull.ts";
import { pushImage } from "../../../lib/oci/push.ts";
import { unpackImage } from "../../../lib/oci/unpack.ts";
import { managerImage } from "../../../scripts/manager-image.ts";
import { CAPTF, mustRun, pinnedPrefix, run, scratch } from "../../support/programs.ts";
import { guard, IDENTITY_TOKEN, LOGIN, startRegistry } from "../../support/registry.ts";
import { test } from "../../support/scenario.ts";
import { tree } from "../../support/tree.ts";

async function registry() {
  const started = await startRegistry();
  const crane = (...args) => mustRun([started.crane, ...args]);
  return {
    ...started,
    crane,
    /** The image's files, as crane lays its layers over each other. */
    async exported(image) {
      const [root, tar] = [scratch("root"), join(scratch(), "files.tar")];
      await crane("export", image, tar);
      await mustRun(["tar", "xf", tar, "-C", root]);
      return root;
    },
    [Symbol.asyncDispose]: started.stop,
  };
}

async function gitSource(root) {
  for (const args of [
    ["init"],
    ["add", "."],
    ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "."],
  ])
    await mustRun(["git", ...args], { cwd: root });
  return `git::file://${root}`;
}

const filesIn = (root) => [...new Bun.Glob("**").scanSync({ cwd: root, dot: true })].sort();
const calls = (name, source, more = "") => `module "${name}" {\n  source = "${source}"\n  ${more}\n}\n`;
const says = (value) => `output "says" { value = ${value} }\n`;
const NULL_PROVIDER = 'resource "null_resource" "a" {}\n';

async function build(directory, flags, options = {}) {
  const providers = join(await pinnedPrefix(), "plugins");
  const defaults = ["--role", "machine", "--tag", "localhost/m:v1", "--providers", providers];
  return run([CAPTF, "ctl", "module", "build", directory, ...defaults, ...flags], { cwd: scratch(), ...options });
}

/** Applies an image's module with its own runtime and providers, from a root like a Job's. */
async function applied(root) {
  const cwd = join(root, "captf/work/root");
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "main.tf"), calls("role", "../../module") + says("module.role.says"));
  writeFileSync(join(cwd, ".terraform.lock.hcl"), readFileSync(join(root, "captf/module/.terraform.lock.hcl")));
  const runtime = (...args) =>
    mustRun([join(root, "captf/runtime"), ...args], { cwd, env: { CHECKPOINT_DISABLE: "1" } });
  await runtime("init", "-lockfile=readonly", `-plugin-dir=${join(root, "captf/providers")}`);
  await runtime("apply", "-auto-approve");
  return runtime("output", "-raw", "says");
}

/** The registry protocol for modules is two documents, which a web server can hold. */
function moduleIndex(source) {
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    routes: {
      "/a/b/c/versions": Response.json({ modules: [{ versions: [{ version: "1.2.0" }] }] }),
      "/a/b/c/1.2.0/download": new Response(null, { status: 204, headers: { "x-terraform-get": source } }),
    },
  });
  const config = `host "modules.test" {\n  services = { "modules.v1" = "${server.url}" }\n}\n`;
  return { env: { TF_CLI_CONFIG_FILE: join(tree({ "a.tfrc": config }), "a.tfrc") }, stop: () => server.stop(true) };
}

describe.concurrent("an image", () => {
  test("of several platforms is valid to crane, pushed or as an archive", async () => {
    await using peer = await registry();
    const images = await Promise.all(
      ["arm64", "amd64"].map((architecture) =>
        makeImage([[{ path: "captf/is", content: architecture }]], {}, { architecture, settings: {}, layers: [] }),
      ),
    );
    const [name, archive, layout] = [`${peer.host}/multi:v1`, join(scratch(), "image.tar"), scratch()];
    const digest = await pushImage(name, images);
    expect(await peer.crane("validate", "--remote", name)).toStartWith("PASS");
    expect(await writeArchive(archive, name, images)).toBe(digest);
    expect(await peer.crane("validate", "--tarball", archive)).toStartWith("PASS");
    await mustRun(["tar", "xf", archive, "-C", layout]);
    expect(await peer.crane("push", layout, `${peer.host}/copy:v1`)).toContain(digest);
    for (const source of [archive, `${peer.host}/copy@${digest}`]) {
      const directory = scratch();
      await unpackImage(source, directory);
      expect(readFileSync(join(directory, "captf/is"), "utf8")).toBe(HOST_ARCHITECTURE);
    }
  });

  test.each([
    ["Basic", { auth: LOGIN }],
    ["Bearer", { auth: LOGIN }],
    ["Bearer", { identitytoken: IDENTITY_TOKEN }],
  ])("is pushed and pulled by %s with Docker's login %j, and not without", async (scheme, entry) => {
    await using peer = await registry();
    using front = await guard(peer, scheme);
    const as = (login) => ({
      ca: front.ca,
      env: { DOCKER_CONFIG: tree({ "config.json": JSON.stringify({ auths: { [front.host]: login } }) }) },
    });
    const [name, image] = [`${front.host}/team/a:v1`, await makeImage([[{ path: "a", content: "a" }]])];
    await expect(pushImage(name, [image], as(undefined))).rejects.toThrow("without a login; add one with docker login");
    await expect(pushImage(name, [image], as({ auth: btoa("robot:old") }))).rejects.toThrow("the right to push");
    const digest = await pushImage(name, [image], as(entry));
    expect((await peer.crane("digest", `${peer.host}/team/a:v1`)).trim()).toBe(digest);
    const pulled = await pullImage(name, as(entry));
    expect(JSON.parse(JSON.stringify(pulled))).toEqual(JSON.parse(JSON.stringify(image)));
    expect(await buffer(pulled.layers[0].read())).toEqual(await buffer(image.layers[0].read()));
  });
});

describe.concurrent.skipIf(process.platform !== "linux")("the manager's image", () => {
  test("is reproducible, is not root's, and holds only what its binary runs on", async () => {
    await using peer = await registry();
    const name = `${peer.host}/captf:v1`;
    const digest = await pushImage(name, [await managerImage(CAPTF, HOST_ARCHITECTURE)]);
    expect(await pushImage(name, [await managerImage(CAPTF, HOST_ARCHITECTURE)])).toBe(digest);
    const { User, Entrypoint } = JSON.parse(await peer.crane("config", name)).config;
    const root = await peer.exported(name);
    const [loader] = filesIn(root).filter((path) => path.includes("/ld-linux"));
    expect([User, ...filesIn(root).filter((path) => path !== loader)]).toEqual([
      "65532:65532",
      "etc/ssl/certs/ca-certificates.crt",
      ...["libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0"].map((library) => `lib64/${library}`),
      "usr/local/bin/captf",
    ]);
    const load = [join(root, "lib64/ld.so"), "--library-path", join(root, "lib64")];
    expect(await mustRun([...load, join(root, Entrypoint[0]), "--version"])).toStartWith("captf ");
    const loaded = (await mustRun([...load, "--list", join(root, Entrypoint[0])])).match(/(?<==> )\S+/g);
    expect(loaded.filter((path) => !path.startsWith(root))).toEqual([]);
  });
});

describe.concurrent.skipIf(process.platform !== "linux")("module build", () => {
  test.each(["tofu", "terraform"])("packs a module that %s applies once all its sources are gone", async (runtime) => {
    await using peer = await registry();
    const leaf = tree({ "main.tf": NULL_PROVIDER + says('"leaf"') });
    const leafSource = await gitSource(leaf);
    const remote = tree({
      "word.txt": "remote",
      "sub/main.tf":
        calls("near", "../near") + says('join("+", [file(format("%s/../word.txt", path.module)), module.near.says])'),
      "near/main.tf": calls("leaf", leafSource) + says("module.leaf.says"),
    });
    const index = moduleIndex(leafSource);
    const source = tree({
      "shared/main.tf": says('"shared"'),
      "shared/terraform.tfstate": "a-secret",
      "m/inner/main.tf": calls("shared", "../../shared") + says("module.shared.says"),
      "m/main.tf":
        calls("inner", "./inner") +
        calls("remote", `${await gitSource(remote)}//sub`) +
        calls("listed", "modules.test/a/b/c", 'version = "~> 1.0"') +
        says('join(" ", [module.inner.says, module.remote.says, module.listed.says])'),
      "m/old.tfstate.backup": "a-secret",
      "m/prod.tfvars": "a-secret",
      "m/.terraform/note": "a-secret",
      "m/.git/config": "a-secret",
    });
    const [name, before] = [`${peer.host}/machine:v1`, filesIn(source)];
    const flags = [
      "--runtime",
      runtime,
      "-t",
      name,
      "--push",
      "--capacity",
      "cpu=4",
      "--node-info",
      "architecture=arm64",
    ];
    const built = await build(join(source, "m"), flags, { env: index.env }).finally(index.stop);
    expect(built.stdout, built.stderr).toBe(`${name}@${await peer.crane("digest", name)}`);
    expect(filesIn(source)).toEqual(before);
    for (const gone of [source, remote, leaf]) rmSync(gone, { recursive: true });

    const { config, rootfs } = JSON.parse(await peer.crane("config", name));
    expect(config.Labels).toEqual({
      "io.captf.contract": "v1alpha1",
      "io.captf.role": "machine",
      "io.captf.runtime": runtime,
      "io.captf.runtime.version": { tofu: "1.11.5", terraform: "1.15.5" }[runtime],
      "io.captf.capacity": '{"cpu":"4"}',
      "io.captf.node-info": '{"architecture":"arm64"}',
      "io.captf.variables-schema": expect.stringContaining('"properties":{},"required":[]'),
      "io.captf.outputs": '{"says":{"sensitive":false}}',
      "io.captf.providers": `{"registry.${{ tofu: "opentofu.org", terraform: "terraform.io" }[runtime]}/hashicorp/null":"3.3.0"}`,
      "io.captf.module-layer": rootfs.diff_ids.at(-1),
    });
    expect([config.User, rootfs.diff_ids.length]).toEqual(["65532:65532", 4]);
    const root = await peer.exported(name);
    expect(filesIn(root).filter((path) => !path.startsWith("captf/"))).toEqual([
      "etc/ssl/certs/ca-certificates.crt",
      expect.stringContaining("/ld-linux"),
    ]);
    expect(await run(["grep", "-rl", "a-secret", join(root, "captf/module")])).toMatchObject({ code: 1 });
    expect(await applied(root)).toBe("shared remote+leaf leaf");
  });

  test("gives one digest twice, though its archive lies in the module, and replaces a base's module", async () => {
    await using peer = await registry();
    const base = `${peer.host}/base:v1`;
    const old = ["bin/tool", "captf/module/old.tf", "captf/providers/old"].map((path) => ({ path, content: "" }));
    await pushImage(base, [await makeImage([old], { Env: ["A=b"], Labels: { "io.captf.capacity": "{}", mine: "1" } })]);
    const cwd = tree({ "main.tf": says(1) });
    const first = await build(".", ["--base", base, "-f", "out.tar"], { cwd });
    expect(first.code, first.stderr).toBe(0);
    expect((await build(".", ["--base", base, "-f", "out.tar"], { cwd })).stdout).toBe(first.stdout);

    const directory = scratch();
    const { labels } = await unpackImage(join(cwd, "out.tar"), directory);
    expect(filesIn(directory)).toEqual(["captf/module/main.tf", "captf/runtime"]);
    expect([labels.mine, labels["io.captf.capacity"]]).toEqual(["1", undefined]);
    const [built, below] = [await pullImage(join(cwd, "out.tar")), await pullImage(base)];
    expect([built.settings.Env, built.layers[0].digest]).toEqual([["A=b"], below.layers[0].digest]);
  });

  test("names what it leaves out, packs what is included, and agrees with lint on what a module lacks", async () => {
    const cwd = tree({
      ".git/HEAD": "",
      ".gitignore": "*.zip\n.terraform.lock.hcl\n",
      "shared/main.tf": says('file(format("%s/ca.key", path.module))'),
      "shared/ca.key": "",
      "m/main.tf": calls("shared", "../shared") + says('filemd5(format("%s/code.zip", path.module))'),
      "m/.terraform.lock.hcl": "# locked\n",
      "m/code.zip": "",
      "m/old.zip": "",
      "m/id_rsa": "",
    });
    const lacking = async (target, ...flags) => {
      const lint = [CAPTF, "ctl", "module", "lint", target, "--role=machine", "-o=json", ...flags];
      const { findings } = JSON.parse((await run(lint, { cwd })).stdout);
      return findings.filter(({ id }) => id === "file-missing").map(({ file, line }) => `${file}:${line}`);
    };
    expect(await lacking("m")).toEqual(["m/main.tf:5", "shared/main.tf:1"]);
    expect((await build("m", [], { cwd })).stderr).toEndWith(
      "captf: ../shared/main.tf:1: The image would lack captf-vendor/shared/ca.key, since it looks like a private key. " +
        "To pack it, pass --include captf-vendor/shared/ca.key. Also see main.tf:5.\n",
    );

    const flags = ["--include", "code.zip", "--include", "captf-vendor/shared/ca.key"];
    const { stderr } = await build("m", flags, { cwd });
    expect(stderr.match(/^Left out.*/gm), stderr).toEqual(["Left out id_rsa: it looks like a private key"]);
    expect([await lacking("m", ...flags), await lacking("module-image.tar")]).toEqual([[], []]);
    const directory = scratch();
    await unpackImage(join(cwd, "module-image.tar"), directory);
    expect(filesIn(join(directory, "captf/module"))).toEqual([
      ".terraform.lock.hcl",
      "captf-vendor/shared/ca.key",
      "captf-vendor/shared/main.tf",
      "code.zip",
      "main.tf",
      "zz_captf_override.tf.json",
    ]);
  });

  const locked = (version) => ({
    "main.tf": NULL_PROVIDER,
    ".terraform.lock.hcl": `provider "registry.opentofu.org/hashicorp/null" {\n  version = "${version}"\n  hashes = ["h1:${"A".repeat(43)}="]\n}\n`,
  });
  async function linkingOut() {
    const remote = tree({ "main.tf": "" });
    symlinkSync(join(tree({ key: "a-secret" }), "key"), join(remote, "key"));
    return tree({ "main.tf": calls("a", await gitSource(remote)) });
  }
  const plain = () => tree({ "main.tf": "" });

  test.each([
    ["no directory", () => join(scratch(), "none"), [], "is not a directory"],
    ["no module", () => tree({ "README.md": "" }), [], "has no .tf"],
    ["broken syntax", () => tree({ "main.tf": "module {" }), [], "main.tf line 1"],
    ["a version that the mirror lacks", () => tree(locked("0.0.1")), [], "0.0.1"],
    ["a provider that is not the one locked", () => tree(locked("3.3.0")), [], "checksums"],
    ["a fetched module that links to a file of this machine", linkingOut, [], "has a link that leaves it: key"],
    ["a path to include that is not there", plain, ["--include", "none"], "--include none: there is no such path"],
    ["a runtime that is not there", plain, ["--runtime", "./none"], "cannot find the program"],
    [
      "a runtime that is a script",
      plain,
      ["--runtime", join(import.meta.dir, "../../../bin/captf")],
      "cannot run in the image",
    ],
    ["a program that is no runtime", plain, ["--runtime", "true"], "neither OpenTofu nor Terraform"],
    ["a tag in upper case", plain, ["--tag", "localhost/M"], "--tag takes a name in lower case"],
    ["a base that is not there", plain, ["--base", "none.tar"], "cannot read the image none.tar"],
  ])("refuses %s", async (_what, directory, flags, message) => {
    const [cwd, TMPDIR] = [scratch(), scratch()];
    const { code, stdout, stderr } = await build(await directory(), flags, { cwd, env: { TMPDIR } });
    expect([code > 0, stdout, readdirSync(cwd), readdirSync(TMPDIR)]).toEqual([true, "", [], []]);
    expect(stderr).toMatch(/^(Runtime .*\n)?captf: .*\n$/);
    expect(stderr).toContain(message);
  });
});
