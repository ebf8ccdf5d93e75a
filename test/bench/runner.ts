import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { prepareContainer } from "../../lib/sandbox/node/container.ts";
import { selfCommand } from "../../lib/sandbox/processes.ts";
import { MAIN_FILE, VALUES_FILE } from "../../lib/workspace/inputs/render.ts";
import { CAPTF } from "../support/programs.ts";
import { createBootstrap, createCluster, createMachine } from "./fleet.ts";
import { median, timed, upTo } from "./measure.ts";

const SAMPLES = 15;
const BARE = [["version", "-json"], ["init"], ["validate"], ["apply", "-auto-approve"]];

/** The runner's own commands, on the root that it wrote, with a new local state. */
async function bareApply(work, runtime) {
  const cwd = join(work, "bare");
  mkdirSync(cwd);
  for (const file of [MAIN_FILE, VALUES_FILE]) cpSync(join(work, "root", file), join(cwd, file));
  const env = { TF_CLI_CONFIG_FILE: join(work, "mirror.tfrc"), CHECKPOINT_DISABLE: "1", HOME: cwd };
  return timed(async () => {
    for (const args of BARE) await Bun.spawn([runtime, ...args], { cwd, env, stdout: "ignore" }).exited.then(succeeded);
  });
}

function succeeded(code) {
  if (code !== 0) throw new Error(`a command exited with ${code}`);
}

/** A first apply of the example machine, by the compiled runner with its pod's own token. */
export async function runnerRatio({ kube, sandbox: { home }, node }) {
  const namespace = "runner";
  const info = home.read();
  await createCluster(kube, namespace);
  const [withRunner, bare] = [[], []];
  for (const index of upTo(SAMPLES)) {
    const { promise, resolve } = Promise.withResolvers();
    node.take = (pod) => pod.metadata.name.startsWith("captf-m-") && !resolve(pod);
    const key = { namespace, name: `m-${index}` };
    await createBootstrap(kube, key);
    await createMachine(kube, key);
    const pod = await promise;
    const { command, cwd, env } = await prepareContainer({ sandbox: home, kube, info }, pod, pod.spec.containers[0]);
    await Bun.sleep(1500);
    const run = () => Bun.spawn([CAPTF, ...command.slice(selfCommand().length)], { cwd, env, stdout: "ignore" });
    withRunner.push(await timed(() => run().exited.then(succeeded)));
    bare.push(await bareApply(cwd, info.runtime));
  }
  node.take = () => false;
  return { runnerMs: median(withRunner), bareMs: median(bare), ratio: median(withRunner) / median(bare) };
}
