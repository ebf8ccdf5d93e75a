import { expect, test } from "bun:test";
import { cpSync, existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { VERSION } from "../../../lib/api/version.ts";
import { mustRun, ROOT, run, scratch, testEnv } from "../../support/programs.ts";

const lacking = ["npm", "git"].find((program) => !Bun.which(program));
if (lacking) console.warn(`Skipping the tests of the package: ${lacking} is not on PATH.`);

/** With the user's own registry and cache. What `npm run` adds would make it install into the checkout. */
async function npm(args, cwd) {
  const own = Object.entries(process.env).filter(([name]) => !/^npm_(config_(local_prefix|allow)|package)/.test(name));
  const env = { ...Object.fromEntries(own), HOME: homedir() };
  return mustRun(["npm", ...args, "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error"], { cwd, env });
}

async function expectDemoToRun(captf) {
  // Bun would obey this file, in the command and in each process of the sandbox.
  const cwd = scratch("elsewhere");
  writeFileSync(join(cwd, "bunfig.toml"), 'preload = ["./stray.ts"]\n');
  writeFileSync(join(cwd, "stray.ts"), "process.exit(9);\n");
  const PATH = (await testEnv()).PATH.split(":").filter((directory) => !directory.startsWith(ROOT));
  const options = { cwd, env: { PATH: PATH.join(":") } };
  expect(await mustRun([captf, "--version"], options)).toStartWith(`captf ${VERSION} `);
  expect(await mustRun([captf, "ctl", "sandbox", "demo"], options)).toContain("Everything is destroyed");
}

test.concurrent.skipIf(lacking)(
  "the tarball runs the demo, installed globally and with no install scripts",
  async () => {
    const prefix = scratch("prefix");
    const tarball = join(prefix, (await npm(["pack", "--pack-destination", prefix], ROOT)).trim());
    await npm(["install", "--global", "--ignore-scripts", "--prefix", prefix, tarball], prefix);
    await expectDemoToRun(join(prefix, "bin/captf"));

    // The package holds every file that any command imports, and not only what the demo does.
    const installed = join(prefix, "lib/node_modules/captf");
    const bundle = ["build", "cmd/main.ts", "--target=bun", "--outdir", scratch("bundle")];
    expect(await run([process.execPath, ...bundle], { cwd: installed })).toMatchObject({ code: 0, stderr: "" });
  },
);

test.concurrent.skipIf(lacking)("a git URL runs the demo, installed as a project's dependency", async () => {
  // A repository of the files as they are now, committed or not.
  const repository = scratch("repository");
  const files = await mustRun(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT });
  for (const file of files.split("\0").filter((file) => file && existsSync(join(ROOT, file))))
    cpSync(join(ROOT, file), join(repository, file));
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  for (const args of [["init"], ["add", "."], [...author, "commit", "-m", "All"]])
    await mustRun(["git", ...args], { cwd: repository });

  const project = scratch("project");
  writeFileSync(join(project, "package.json"), "{}");
  await npm(["install", `git+file://${repository}`], project);
  await expectDemoToRun(join(project, "node_modules/.bin/captf"));
});
