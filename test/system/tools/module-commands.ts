import { describe, expect } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { adapterOfRole, ROLE_NAMES } from "../../../lib/kinds/index.ts";
import { contractInputs } from "../../../lib/kinds/inputs.ts";
import { inputsOf } from "../../../lib/module/inputs.ts";
import { sampleSourcesOf } from "../../../lib/module/sample-objects.ts";
import { writeArchive } from "../../../lib/oci/archive.ts";
import { makeImage } from "../../../lib/oci/image.ts";
import { pushImage } from "../../../lib/oci/push.ts";
import { LOCAL_HOST } from "../../../lib/runner/host.ts";
import { writeWorkingDirectory } from "../../../lib/runner/working-directory.ts";
import { renderInputs, VALUES_FILE } from "../../../lib/workspace/inputs/render.ts";
import { onTerminal } from "../../support/ctl.ts";
import { LINT_CASES, moduleWith, output, REFUSED } from "../../support/modules.ts";
import { CAPTF, pinnedPrefix, ROOT, run, scratch } from "../../support/programs.ts";
import { startRegistry } from "../../support/registry.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

const RUNTIMES = ["tofu", "terraform"];
const NO_CLUSTER = { kubeconfig: "/dev/null" };

/** Someone with a home, and a directory that stands for their cloud. */
function author() {
  const env = { HOME: scratch("home"), CLOUD: scratch("cloud"), NO_COLOR: "1" };
  const shelf = join(env.HOME, ".local/state/captf/module-tests");
  const module = (...args) => run([CAPTF, "ctl", "module", ...args], { env });
  return {
    env,
    module,
    cloud: (name) => join(env.CLOUD, name),
    folders: () => (existsSync(shelf) ? readdirSync(shelf).map((name) => join(shelf, name)) : []),
    terminal: (...args) => onTerminal(NO_CLUSTER, ["module", ...args], env),
    async test(directory, role, ...flags) {
      const { stdout, stderr, code } = await module("test", directory, "--role", role, "-y", "-o", "json", ...flags);
      if (!stdout) throw new Error(`module test printed nothing:\n${stderr}`);
      const report = JSON.parse(stdout);
      const said = report.checks.map(({ message }) => message).join("\n");
      return { ...report, code, stderr, said, ends: report.checks.map(({ check, status }) => `${check} ${status}`) };
    },
  };
}

/** A resource that exists as a file in the cloud. */
const thing = (name, { create = "true", destroy = "true", after = "terraform_data.network" } = {}) => `
resource "terraform_data" "${name}" {
  depends_on = [${after}]
  provisioner "local-exec" { command = ${JSON.stringify(`cd $CLOUD && ${create} && touch ${name}`)} }
  provisioner "local-exec" {
    when    = destroy
    command = ${JSON.stringify(`cd $CLOUD && ${destroy} && rm ${name}`)}
  }
}
`;
const gate = (name) => `touch ${name}.waits && until [ -e ${name}.open ] || [ ! -d $CLOUD ]; do sleep 0.1; done`;
const PASSED = ["apply ok", "outputs ok", "drift ok", "destroy ok"];

describe.concurrent("module lint", () => {
  test.each(RUNTIMES)("%s refuses exactly the modules that lint says it does", async (runtime) => {
    const { files } = renderInputs(
      adapterOfRole("cluster"),
      contractInputs(adapterOfRole("cluster"), sampleSourcesOf({ name: "a", clusterName: "a" })),
      new Map(),
    );
    for (const [name, changes, findings] of LINT_CASES) {
      const sample = findings[runtime].some((finding) => finding.startsWith("input-nullable")) ? -1 : 0;
      const values = Object.fromEntries(inputsOf("cluster").map(({ name, samples }) => [name, samples.at(sample)]));
      const paths = { work: scratch("work"), module: moduleWith("cluster", changes), providers: "" };
      const { root } = writeWorkingDirectory(LOCAL_HOST, paths, { ...files, [VALUES_FILE]: JSON.stringify(values) });
      const script = `${runtime} init -no-color && ${runtime} plan -no-color -input=false`;
      const { code, stderr } = await run(["sh", "-c", script], { cwd: root, env: { CHECKPOINT_DISABLE: "1" } });
      expect(code !== 0, `${name}: ${stderr}`).toBe(findings[runtime].some((finding) => REFUSED.test(finding)));
    }
  });

  test("a warning fails only under --strict, and a file's name stays text", async () => {
    const { module } = author();
    const directory = moduleWith("machine", { "\x1b[2J.auto.tfvars": "" });
    const lenient = await module("lint", directory, "--role", "machine");
    expect(lenient.code).toBe(0);
    expect(lenient.stdout).toStartWith(`${directory}/\\u001b[2J.auto.tfvars:1: warning: `);
    const strict = await module("lint", directory, "--role", "machine", "--strict", "-o", "json");
    expect([strict.code, JSON.parse(strict.stdout)]).toMatchObject([
      1,
      { passed: false, errors: 0, warnings: 1, findings: [{ id: "tfvars-ignored", severity: "warning", line: 1 }] },
    ]);
  });

  test("an image is read from a registry or an archive", async () => {
    const { module } = author();
    const directory = moduleWith("machine");
    const files = readdirSync(directory).map((name) => ({
      path: `/captf/module/${name}`,
      content: readFileSync(join(directory, name)),
    }));
    const Labels = { "io.captf.contract": "v1alpha1", "io.captf.role": "machine", "io.captf.runtime": "tofu" };
    const good = await makeImage(
      [
        [
          ...files,
          { path: "/bin/tofu", content: "x", executable: true },
          { path: "/captf/runtime", link: "/bin/tofu" },
        ],
      ],
      { Labels: { ...Labels, "io.captf.runtime.version": "1.11.5" } },
    );
    const registry = await startRegistry();
    try {
      await pushImage(`${registry.host}/machine:v1`, [good]);
      const linted = await module("lint", `${registry.host}/machine:v1`, "--role", "machine", "--strict");
      expect(linted).toMatchObject({ code: 0, stderr: "" });
    } finally {
      await registry.stop();
    }

    const extra = { "module/x.tf": '\nterraform {\nbackend "s3" {}\n}', runtime: "x", providers: "", "work/x": "" };
    const added = Object.entries(extra).map(([path, content]) => ({ path: `/captf/${path}`, content }));
    const archive = join(scratch(), "bad.tar");
    await writeArchive(archive, "example.test/machine:v1", [await makeImage([[...files, ...added]], { Labels })]);
    const { code, stdout } = await module("lint", archive, "--role", "machine", "-o", "json");
    expect([code, JSON.parse(stdout).findings.map(({ id, file, line }) => [id, file, line])]).toEqual([
      1,
      [
        ["label-missing", undefined, undefined],
        ["backend", "/captf/module/x.tf", 3],
        ["image-providers", "/captf/providers", undefined],
        ["image-runtime", "/captf/runtime", undefined],
        ["image-path-hidden", "/captf/work", undefined],
      ],
    ]);
  });
});

describe.concurrent("module test", () => {
  test.each(ROLE_NAMES.flatMap((role) => RUNTIMES.map((runtime) => [role, runtime])))(
    "the %s that init writes passes under %s, and leaves nothing",
    async (role, runtime) => {
      const me = author();
      const directory = join(scratch(), "my module");
      expect((await me.module("init", directory, "--role", role)).code).toBe(0);
      expect((await me.module("lint", directory, "--role", role, "--runtime", runtime, "--strict")).code).toBe(0);
      expect(await me.test(directory, role, "--runtime", runtime)).toMatchObject({ code: 0, ends: PASSED });
      expect([me.folders(), readdirSync(directory).sort()]).toEqual([[], ["captf.tf", "main.tf"]]);
    },
  );

  test.each(RUNTIMES)("%s takes providers from a mirror, and a pool gets the exports", async (runtime) => {
    const me = author();
    writeFileSync(me.cloud("exports.yaml"), `home: ${me.env.CLOUD}\ncidr: 10.0.0.0/16\n`);
    const flags = ["--exports", me.cloud("exports.yaml"), "--replicas", "3", "--runtime", runtime, "--name", "p"];
    const mirror = ["--providers", join(await pinnedPrefix(), "plugins")];
    const { ends, said } = await me.test(join(ROOT, "examples/modules/pool"), "machinepool", ...flags, ...mirror);
    expect([ends, readdirSync(me.cloud("pools/p/instances"))]).toEqual([PASSED, []]);
    expect(said).toContain("Destroyed 4 resources");
  });

  test("the module gets the user's environment and values, and the log gets no secret", async () => {
    const me = author();
    me.env.CLOUD_TOKEN = "token-of-the-user";
    writeFileSync(me.cloud("bootstrap"), "join-with-this-key");
    writeFileSync(me.cloud("secret.tfvars"), 'size = "size-that-is-secret"');
    const directory = moduleWith("machine", {
      "x.tf": `resource "terraform_data" "x" {
        provisioner "local-exec" {
          command = "echo $HOME $CLOUD_TOKEN \${nonsensitive(var.size)} \${nonsensitive(base64decode(var.bootstrap_data))} \${var.failure_domain} | tee $CLOUD/seen"
        }
      }`,
    });
    const files = ["--bootstrap-data", me.cloud("bootstrap"), "--secret-var-file", me.cloud("secret.tfvars")];
    const { ends, stderr } = await me.test(directory, "machine", ...files, "--failure-domain", "z");
    expect([ends, readFileSync(me.cloud("seen"), "utf8")]).toEqual([
      PASSED,
      `${me.env.HOME} token-of-the-user size-that-is-secret join-with-this-key z\n`,
    ]);
    expect(stderr).toContain(`${me.env.HOME} *** *** *** z`);
  });

  test.each([
    [
      "a plan that never settles",
      "cluster",
      { "x.tf": 'resource "terraform_data" "x" { input = uuid() }' },
      "drift",
      "never becomes empty. After two applies it still changes module.role.terraform_data.x",
    ],
    ["an output that never settles", "cluster", { "override.tf": output("exports", "uuid()") }, "drift", "1 output"],
    [
      "an invalid output",
      "machine",
      { "override.tf": output("addresses", '[{ type = "IP" }]') },
      "outputs",
      "addresses[0].type",
    ],
    ["bad health", "cluster", { "override.tf": output("health", '{ state = "degraded" }') }, "outputs", "degraded"],
    [
      "outputs that stay pending",
      "machine",
      { "override.tf": output("provider_id", "null") },
      "outputs",
      "provider_id",
    ],
  ])("%s fails, and is destroyed", async (_name, role, files, check, message) => {
    const me = author();
    const { code, ends, said } = await me.test(moduleWith(role, files), role, "--wait", "1ms");
    expect([code, ends.slice(-2), me.folders()]).toEqual([1, [`${check} fail`, "destroy ok"], []]);
    expect(said).toContain(message);
  });

  test("an output that a refresh brings up to date is no drift", async () => {
    const me = author();
    const exports = output("exports", `{ made = fileexists("${me.cloud("a")}") }`);
    const directory = moduleWith("cluster", { "x.tf": thing("a"), "override.tf": exports });
    const { ends, stderr } = await me.test(directory, "cluster");
    expect(ends, stderr).toEqual(PASSED);
  });

  test("it refreshes until the outputs are ready, and warns of a plan that needs a second apply", async () => {
    const me = author();
    const made = `fileexists("${me.cloud("a")}")`;
    const directory = moduleWith("cluster", {
      "x.tf": `${thing("a")}\nlocals { made = ${made} }\nresource "terraform_data" "x" { input = local.made }`,
      "override.tf": output(
        "health",
        '{ state = terraform_data.x.input || local.made ? "running" : "pending", healthy = true }',
      ),
    });
    const { code, ends, stderr } = await me.test(directory, "cluster", "--runtime", "terraform");
    expect([code, ends], stderr).toEqual([0, ["apply ok", "outputs ok", "drift warn", "destroy ok"]]);
    expect(stderr).toContain("not ready yet");
  });

  test.each(RUNTIMES)(
    "after a failed apply and a failed destroy, %s's state is kept until the end",
    async (runtime) => {
      const me = author();
      const things =
        thing("a", { destroy: "[ -e fixed ]" }) + thing("b", { create: "false", after: "terraform_data.a" });
      const directory = moduleWith("cluster", { "x.tf": things });
      const { code, ends, kept } = await me.test(directory, "cluster", "--runtime", runtime);
      expect([code, ends, existsSync(me.cloud("a"))]).toEqual([1, ["apply fail", "destroy fail"], true]);
      expect([kept.command, statSync(kept.folder).mode & 0o777]).toEqual([
        `captf ctl module destroy ${me.folders()}`,
        0o700,
      ]);
      expect((await me.module("test", directory, "--role", "cluster")).stderr).toContain(`Run: ${kept.command}`);

      writeFileSync(me.cloud("fixed"), "");
      expect((await me.module("destroy", kept.folder)).stderr).toContain("no terminal");
      expect((await me.module("destroy", kept.folder, "--yes")).code).toBe(0);
      expect([existsSync(me.cloud("a")), me.folders()]).toEqual([false, []]);
    },
  );

  test.each(RUNTIMES)("Ctrl-C stops %s once, and another does not stop the destroy", async (runtime) => {
    const me = author();
    const things = thing("a", { destroy: gate("a") }) + thing("b", { create: gate("b"), after: "terraform_data.a" });
    const terminal = await me.terminal(
      "test",
      moduleWith("cluster", { "x.tf": things }),
      "--role",
      "cluster",
      "--runtime",
      runtime,
    );
    await terminal.shows("[y/N]");
    terminal.type("y\n");
    await until("the apply", () => existsSync(me.cloud("b.waits")));
    expect((await me.module("destroy", me.folders()[0], "--yes")).stderr).toContain("is using");
    terminal.type("\x03");
    await until("the destroy", () => existsSync(me.cloud("a.waits")));
    terminal.type("\x03");
    await terminal.shows("the destroy continues");
    writeFileSync(me.cloud("a.open"), "");
    const { code, text } = await terminal.end();
    expect(text).toMatch(/fail +apply +The run was told to stop\.\nok +destroy/);
    expect(text).not.toContain("Two interrupts");
    expect([code, existsSync(me.cloud("a")), me.folders()]).toEqual([1, false, []]);
  });

  test("a hang-up is followed by the destroy, which two Ctrl-C stop with the state kept", async () => {
    const me = author();
    const things = thing("a", { destroy: gate("a") }) + thing("b", { create: gate("b"), after: "terraform_data.a" });
    const terminal = await me.terminal("test", moduleWith("cluster", { "x.tf": things }), "--role", "cluster", "--yes");
    await until("the apply", () => existsSync(me.cloud("b.waits")));
    const ending = terminal.end("SIGHUP");
    await until("the destroy", () => existsSync(me.cloud("a.waits")));
    terminal.type("\x03");
    await terminal.shows("the destroy continues");
    terminal.type("\x03");
    const { code, text } = await ending;
    expect([code, existsSync(me.cloud("a"))]).toEqual([1, true]);
    expect(text).toEndWith(`  captf ctl module destroy ${me.folders()}\n\nFailed.\n`);
  });

  test("what a killed test leaves can be destroyed, with a warning", async () => {
    const me = author();
    const things =
      thing("a") + thing("b", { create: `echo $PPID > runtime && ${gate("b")}`, after: "terraform_data.a" });
    const flags = ["--role", "cluster", "--runtime", "terraform", "--name", "mine", "--yes"];
    const terminal = await me.terminal("test", moduleWith("cluster", { "x.tf": things }), ...flags);
    await until("the apply", () => existsSync(me.cloud("b.waits")));
    const { text } = await terminal.end("SIGKILL");
    process.kill(-Number(readFileSync(me.cloud("runtime"), "utf8")), "SIGKILL");
    const [, folder] = /finish with: captf ctl module destroy (\S+)/.exec(text);
    const { code, stdout } = await me.module("destroy", folder, "--yes");
    expect([code, existsSync(me.cloud("a")), me.folders()]).toEqual([0, false, []]);
    expect(stdout).toContain("Look for resources with the tag captf.io/name=mine");
  });

  test("nothing runs without consent, or on bad input", async () => {
    const me = author();
    const directory = moduleWith("cluster", { "x.tf": thing("a", { create: "touch ran" }) });
    const asked = await me.terminal("test", directory, "--role", "cluster");
    await asked.shows("[y/N]");
    asked.type("\n");
    expect(await asked.end()).toMatchObject({ code: 1, text: expect.stringContaining("declined") });
    expect((await me.module("test", directory, "--role", "cluster")).stderr).toContain("no terminal");
    const empty = me.cloud("empty");
    mkdirSync(empty);
    for (const [args, code, message] of [
      [["test", directory, "-y", "--replicas", "2"], 2, "only for the role machinepool"],
      [["test", directory, "-y", "--var", "hunter2"], 2, "--var takes NAME=TEXT; see"],
      [["test", directory, "-y", "--var-file", me.cloud("none")], 1, "no such file"],
      [["test", directory, "-y", "--runtime", me.cloud("none")], 1, "cannot find"],
      [["test", directory, "-y", "--providers", me.cloud("none")], 1, "is not a directory"],
      [["test", empty, "-y"], 1, "has no .tf"],
      [["lint", me.cloud("none")], 1, "is not a directory"],
      [["lint", join(directory, "main.tf")], 1, "a module is a directory"],
    ]) {
      const refused = await me.module(...args, "--role", "cluster");
      expect(refused).toEqual({ code, stdout: "", stderr: expect.stringMatching(/^captf: .*\n$/) });
      expect(refused.stderr).toContain(message);
    }
    rmSync(empty, { recursive: true });
    expect([readdirSync(me.env.CLOUD), me.folders()]).toEqual([[], []]);
  });
});
