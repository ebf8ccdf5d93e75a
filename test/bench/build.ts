// npm run bench:build: the memory that `module build` and `module lint` take for the AWS provider, against none.
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CAPTF, ROOT, removeScratch, scratch, testEnv } from "../support/programs.ts";
import { guard, LOGIN, startRegistry } from "../support/registry.ts";
import { awsProvider } from "../system/aws/programs.ts";

const registry = await startRegistry();
using front = await guard(registry, "Bearer");
const home = scratch();
writeFileSync(join(home, "config.json"), JSON.stringify({ auths: { [front.host]: { auth: LOGIN } } }));
writeFileSync(join(home, "ca.pem"), front.ca);
const env = { ...(await testEnv()), DOCKER_CONFIG: home, NODE_EXTRA_CA_CERTS: join(home, "ca.pem") };

/** Of the command's own process, without the runtime that it starts. */
async function peakMib(...args) {
  const child = Bun.spawn([CAPTF, "ctl", "module", ...args, "--role=machine"], { env, stdout: "ignore" });
  let peak = 0;
  for (; child.exitCode === null; await Bun.sleep(10)) {
    const status = await Bun.file(`/proc/${child.pid}/status`)
      .text()
      .catch(() => "");
    peak = Math.max(peak, Number(/^VmHWM:\s+(\d+)/m.exec(status)?.[1] ?? 0));
  }
  if (child.exitCode !== 0) throw new Error(`module ${args[0]} exited with ${child.exitCode}`);
  return Math.round(peak / 1024);
}

const plain = scratch("module");
await peakMib("init", plain);
for (const [name, module] of Object.entries({ plain, aws: join(ROOT, "examples/aws/machine") })) {
  const [tag, file] = [`${front.host}/${name}:v1`, join(home, `${name}.tar`)];
  const buildMib = await peakMib(
    "build",
    module,
    `--tag=${tag}`,
    `--file=${file}`,
    "--push",
    `--providers=${await awsProvider()}`,
  );
  console.log(
    JSON.stringify({
      name,
      imageMb: Math.round(statSync(file).size / 1e6),
      buildMib,
      lintMib: await peakMib("lint", tag),
    }),
  );
}
await registry.stop();
removeScratch();
