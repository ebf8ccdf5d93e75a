// biome-ignore-all lint/suspicious/noTemplateCurlyInString: it is HCL
import { describe, expect } from "bun:test";
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LABEL } from "../../../lib/api/keys.ts";
import { unpackImage } from "../../../lib/oci/unpack.ts";
import { expectAdopted, filesOf, heldCluster, onWorkstation } from "../../support/adoption.ts";
import { mustCtl } from "../../support/ctl.ts";
import { inlinePool } from "../../support/inline.ts";
import { moduleWith, without } from "../../support/modules.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { CAPTF, run, scratch } from "../../support/programs.ts";
import { test } from "../../support/scenario.ts";
import { tree } from "../../support/tree.ts";

const CHILD = `
variable "cidr" {}
resource "terraform_data" "this" { input = [var.cidr, path.module, path.root, file("\${path.module}/../../policy.txt")] }
output "id" { value = terraform_data.this.id }
`;

const PROD = `
variable "cidr" {}
variable "size" { default = "unset" }
variable "kubernetes_version" {}
variable "password" { default = null }
module "role" {
  source = "../../modules/network"
  cidr   = var.cidr
}
resource "terraform_data" "settings" { input = [var.size, var.kubernetes_version, terraform.workspace] }
resource "terraform_data" "login" {
  count = var.password == null ? 0 : 1
  input = upper(var.password)
}
output "network" { value = module.role.id }
output "login" { value = one(terraform_data.login[*].input) }
`;

const REPOSITORY = {
  "policy.txt": "allow",
  "modules/network/main.tf": CHILD,
  "envs/prod/main.tf": PROD,
  "envs/prod/terraform.tfvars": 'cidr = "10.0.0.0/16"\r\nkubernetes_version = "1.33"\r\n',
  "envs/prod/zzz.auto.tfvars": 'size = "large"\n',
};

/** Terraform's http backend. */
function stateServer() {
  const backend = { requests: 0, state: "" };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      backend.requests++;
      if (request.method === "POST") backend.state = await request.text();
      return new Response(backend.state, { status: backend.state ? 200 : 404 });
    },
  });
  return Object.assign(backend, { url: server.url.origin, [Symbol.dispose]: () => server.stop(true) });
}

describe.concurrent.each(["tofu", "terraform"])("a team's root module under %s", (runtime) => {
  test("is adopted unchanged, keeps its layout and its secrets, and leaves with an empty plan", async () => {
    const ns = await TestNamespace.create(runtime);
    using backend = stateServer();
    const repository = join(ns.sandbox.modules, ns.namespace);
    const folder = join(repository, "envs/prod");
    const files = {
      ...REPOSITORY,
      "envs/prod/backend.tf": 'terraform {\n  backend "http" {}\n}\n',
      "envs/prod/zzz_override.tf.json": JSON.stringify({ terraform: { backend: { http: { address: backend.url } } } }),
      "envs/prod/imports.tf":
        'import {\n  to = terraform_data.old\n  id = "old"\n}\nresource "terraform_data" "old" {}\n',
    };
    cpSync(tree(files), repository, { recursive: true });
    const team = (line) => onWorkstation(ns, folder, line);
    await team(`${runtime} init && ${runtime} apply -auto-approve && captf ctl module init --role cluster`);
    const added = join(folder, "captf-root.tf");
    writeFileSync(added, readFileSync(added, "utf8").replace(/(output "exports".*)null/s, "$1{ id = module.role.id }"));

    const cluster = await heldCluster(ns, { source: { image: `sandbox.local/${ns.namespace}/envs/prod:v1` } });
    await team(`${runtime} state pull | captf ctl state push c --yes --wait`);
    const { requests } = backend;
    await expectAdopted(cluster);
    expect((await cluster.state()).outputs.captf_plain.exports).toEqual(["id"]);
    expect(await mustCtl(ns, ["state", "list", "c"])).toBe(
      "module.role.terraform_data.this\nterraform_data.old\nterraform_data.settings\n",
    );
    expect(backend.requests).toBe(requests);

    await team(`captf ctl state pull c | ${runtime} state push - && ${runtime} plan -detailed-exitcode`);
    expect(backend.state).not.toContain("captf");
    expect(filesOf(repository)).toEqual({ ...files, "envs/prod/captf-root.tf": expect.any(String) });

    await cluster.setVariables({ szie: "small" });
    expect((await cluster.reaches("ApplyJobSucceeded", "ApplyFailed")).message).toEndWith(
      "The module declares no variable szie. The closest that it declares is size.",
    );

    await ns.secret("login", { password: "correct-horse" }, { [LABEL.variables]: "true" });
    const variablesFrom = [{ secretRef: { name: "login" } }];
    await cluster.patch({ spec: { variables: { szie: null, size: "small" }, variablesFrom } });
    await cluster.ready();
    const { outputs, raw } = await cluster.state();
    expect([outputs.login, raw.includes('"small"'), raw.includes('"large"')]).toEqual(["CORRECT-HORSE", true, false]);
    expect(await cluster.logs()).not.toMatch(/correct-horse/i);

    const spec = { variables: { size: null, cloud: cluster.cloud }, variablesFrom: null };
    await cluster.patch({ spec: { ...spec, source: { image: "sandbox.local/cluster:v1" } } });
    expect((await cluster.reaches("ApplyJobSucceeded", "ImageInvalid")).message).toContain(
      "The state has the root layout and the image has the generated layout",
    );
    expect([(await cluster.state()).raw, cluster.cloudLog()]).toEqual([raw, []]);
    await cluster.destroy();
  });

  test("is built and tested in its workspace, and its cloud block is never contacted", async () => {
    let connections = 0;
    const socket = { open: (one) => one.end(String(++connections)), data() {} };
    using cloud = Bun.listen({ hostname: "127.0.0.1", port: 0, socket });
    const block = `terraform {\n  cloud {\n    hostname = "127.0.0.1:${cloud.port}"\n    organization = "o"\n    workspaces { name = "prod" }\n  }\n}\n`;
    const repository = tree({
      ...REPOSITORY,
      "shared/cloud.tf": block,
      "envs/prod/cloud.tf": { link: "../../shared/cloud.tf" },
      "envs/prod/staging.tfvars": 'cidr = "10.1.0.0/16"',
      "envs/prod/captf-root.tf": 'output "exports" { value = { prod = { a = 1 } }[terraform.workspace] }\n',
      "envs/other/main.tf": "",
    });
    const [env, archive] = [{ XDG_STATE_HOME: scratch("state") }, join(scratch(), "image.tar")];
    const common = ["envs/prod", "--role", "cluster", "--runtime", runtime];
    const module = (verb, ...flags) =>
      run([CAPTF, "ctl", "module", verb, ...common, ...flags], { cwd: repository, env });

    expect((await module("build", "-t", "localhost/c:v1", "-f", archive)).stderr).toMatch(
      /\.tf:\d+ reads the workspace's name/,
    );
    const tested = await module("test", "--workspace", "prod", "--yes");
    expect([tested.code, tested.stdout], tested.stderr).toEqual([0, expect.stringContaining("Destroyed 2 resources")]);
    const built = await module("build", "-t", "localhost/c:v1", "-f", archive, "--workspace", "prod");
    expect(built.code, built.stderr).toBe(0);
    for (const target of [["envs/prod"], [archive]]) {
      const { stdout } = await run([CAPTF, "ctl", "module", "lint", ...target, "--role=cluster", "-o=json"], {
        cwd: repository,
      });
      expect(JSON.parse(stdout).findings.map(({ id }) => id)).toEqual(["output-undeclared", "output-undeclared"]);
    }
    const { variables } = JSON.parse((await run([CAPTF, "ctl", "module", "show", archive, "-o=json"])).stdout);
    expect(variables).toContainEqual({ name: "cidr", type: "any", required: false, sensitive: false });
    const root = scratch("image");
    expect((await unpackImage(archive, root, {})).labels["io.captf.layout"]).toBe("root");
    expect(filesOf(join(root, "captf/root"))).toEqual({
      ...REPOSITORY,
      ".captf-root": "envs/prod\n",
      ".captf-workspace": "prod\n",
      "envs/prod/cloud.tf": block,
      "envs/prod/captf-root.tf": expect.any(String),
    });
    expect([existsSync(join(root, "captf/module")), connections]).toEqual([false, 0]);
    rmSync(root, { recursive: true });
  });
});

test("a generated root needs no health either, and names the closest variable", async () => {
  const directory = moduleWith("cluster", { "main.tf": without("output", "health") });
  const env = { XDG_STATE_HOME: scratch("state") };
  const tested = (...flags) =>
    run([CAPTF, "ctl", "module", "test", directory, "--role", "cluster", "--yes", ...flags], { env });
  expect(await tested()).toMatchObject({ code: 0 });
  expect((await tested("--var", "cdir=x")).stdout).toMatch(
    /no variable cdir\.\s+The\s+closest\s+that\s+it\s+declares\s+is\s+cidr/,
  );
});

test("a root machine prints no bootstrap data, though it marks nothing, and its health is read", async () => {
  const folder = tree({
    "machine/main.tf": `
variable "bootstrap_data" {}
resource "terraform_data" "instance" { triggers_replace = upper(base64decode(var.bootstrap_data)) }
output "user_data" { value = terraform_data.instance.triggers_replace }
output "provider_id" { value = "test://\${terraform_data.instance.id}" }
`,
    "machine/health.tf.json": JSON.stringify({
      output: { health: { value: { state: "stopped", message: "off ${length(terraform_data.instance.id)}" } } },
    }),
    "user-data": "join-with-this-token",
  });
  const flags = ["--role", "machine", "--layout", "root", "--bootstrap-data", "user-data", "--yes"];
  const { stdout, stderr } = await run([CAPTF, "ctl", "module", "test", "machine", ...flags], {
    cwd: folder,
    env: { XDG_STATE_HOME: scratch("state") },
  });
  expect(stdout).toContain("The module reports the state stopped: off 36");
  expect(stderr).toContain("triggers_replace = (sensitive value)");
  expect(stderr).not.toMatch(/join-with/i);
});

test("a root pool follows Cluster API's size and first version, and moved and removed blocks", async () => {
  const ns = await TestNamespace.create();
  await ns.externalCluster();
  const publish = (version, name, more = "") => {
    const hcl = `
variable "replicas" {}
variable "kubernetes_version" { default = "v1.33.0" }
resource "terraform_data" "${name}" {
  count = var.replicas
  input = "image-\${var.kubernetes_version}"
}
output "provider_id_list" { value = [for one in terraform_data.${name} : "test://\${one.id}"] }
${more}`;
    cpSync(tree({ "captf-root.tf": hcl }), join(ns.sandbox.modules, ns.namespace, version), { recursive: true });
    return { source: { image: `sandbox.local/${ns.namespace}:${version}` } };
  };
  const pool = await inlinePool(ns, "", {
    ...publish("v1", "old", 'resource "terraform_data" "spare" {}'),
    variables: undefined,
  });
  const { providerIDList: first } = (await pool.ready()).spec;
  expect(String((await pool.state()).raw)).toContain("image-v1.33.0");
  await pool.patchOwner({ spec: { replicas: 1, template: { spec: { version: "v1.34.0" } } } });
  await pool.until("one instance", async () => (await pool.get()).spec.providerIDList.length === 1);
  expect(String((await pool.state()).raw)).toContain("image-v1.34.0");

  const moved = "moved {\n  from = terraform_data.old\n  to = terraform_data.new\n}\n";
  const removed = "removed {\n  from = terraform_data.spare\n  lifecycle { destroy = false }\n}\n";
  await pool.patch({ spec: publish("v2", "new", moved + removed) });
  await pool.reaches("ApplyJobSucceeded", "DestructivePlanBlocked");
  expect((await pool.get()).status.plan).toMatchObject({ add: 0, destroy: 0, forget: 1 });
  await mustCtl(ns, ["approve", "tmp/p", "--yes", "--wait"]);
  expect(first).toContain((await pool.ready()).spec.providerIDList[0]);
  expect(await mustCtl(ns, ["state", "list", "tmp/p"])).toBe("terraform_data.new[0]\n");
});

test("a generated root's state is refused by a root module's image, and is still destroyed", async () => {
  const ns = await TestNamespace.create();
  const cluster = await ns.cluster();
  await cluster.ready();
  const { raw } = await cluster.state();
  cpSync(tree({ "captf-root.tf": 'variable "cloud" {}' }), join(ns.sandbox.modules, ns.namespace), { recursive: true });
  await cluster.patch({ spec: { source: { image: `sandbox.local/${ns.namespace}:v1` } } });
  expect((await cluster.reaches("ApplyJobSucceeded", "ImageInvalid")).message).toContain(
    "The state has the generated layout (module.role) and the image has the root layout",
  );
  expect((await cluster.state()).raw).toEqual(raw);
  await cluster.destroy();
});
