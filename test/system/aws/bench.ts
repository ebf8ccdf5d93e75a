// A benchmark, run by `npm run bench:aws`: a drift check with the real AWS provider, against `init` and `plan`.
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { pods } from "../../../lib/kube/builtin.ts";
import { prepareContainer } from "../../../lib/sandbox/node/container.ts";
import { podStatus } from "../../../lib/sandbox/node/pod-status.ts";
import { selfCommand } from "../../../lib/sandbox/processes.ts";
import { MAIN_FILE, VALUES_FILE } from "../../../lib/workspace/inputs/render.ts";
import { median, say, timed, upTo } from "../../bench/measure.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { CAPTF, mustRun, ROOT, removeScratch } from "../../support/programs.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { awsProvider } from "./programs.ts";
import { Moto, REGION } from "./support/moto.ts";

const SAMPLES = 5;

/** Runs the object's next Job as a node would, with the compiled runner. */
async function runJob(subject) {
  const { kube, home } = subject.ns.sandbox;
  const isPending = ({ status }) => status.phase === "Pending";
  const pod = await subject.until("a pod", async () => (await subject.owned(pods)).find(isPending));
  const container = await prepareContainer({ sandbox: home, kube, info: home.read() }, pod, pod.spec.containers[0]);
  const { command, cwd, env, imageID } = container;
  const milliseconds = await timed(() => mustRun([CAPTF, ...command.slice(selfCommand().length)], { cwd, env }));
  const status = podStatus(pod, { terminated: { exitCode: 0, reason: "Completed" } }, imageID);
  await kube.patch(pods, pod.metadata, { status }, "status");
  return { ...container, milliseconds };
}

/** What a person would run in a new container of the same image: the same root and state, and no `.terraform`. */
function barePlan({ cwd: work, env: inherited }, runtime) {
  const cwd = join(work, "bare");
  mkdirSync(cwd);
  for (const file of [MAIN_FILE, VALUES_FILE, "terraform.tfstate"]) cpSync(join(work, "root", file), join(cwd, file));
  const env = { ...inherited, TF_CLI_CONFIG_FILE: join(work, "mirror.tfrc"), CHECKPOINT_DISABLE: "1", HOME: cwd };
  return timed(async () => {
    for (const verb of ["init", "plan"]) await mustRun([runtime, verb], { cwd, env });
  });
}

async function compare(cluster, expected) {
  const [ours, bare] = [[], []];
  for (const _ of upTo(SAMPLES)) {
    const [job, { lastRun }] = await Promise.all([runJob(cluster), cluster.check("drift")]);
    await cluster.reaches("DriftDetected", expected);
    ours.push(job.milliseconds);
    bare.push(await barePlan(job, cluster.ns.sandbox.home.read().runtime));
    const steps = lastRun.steps.map(({ name, durationMilliseconds }) => `${name} ${durationMilliseconds}`);
    say(`${expected}: ${Math.round(ours.at(-1))} ms (${steps.join(", ")}) against ${Math.round(bare.at(-1))} ms`);
  }
  return { checkMs: median(ours), bareMs: median(bare), ratio: median(ours) / median(bare) };
}

async function measure() {
  using moto = await Moto.start();
  await using sandbox = await Sandbox.start(["--no-node", "--providers", await awsProvider()]);
  cpSync(join(ROOT, "examples/aws/eks-network"), join(sandbox.modules, "network"), { recursive: true });
  const credentials = {
    AWS_ENDPOINT_URL: moto.url,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ACCESS_KEY_ID: "made-up-id",
    AWS_SECRET_ACCESS_KEY: "made-up-key",
  };
  const ns = await TestNamespace.create(sandbox, { credentials });
  const variables = { region: REGION, zones: [`${REGION}a`, `${REGION}b`] };
  const cluster = await ns.cluster({ spec: { source: { image: "sandbox.local/network:v1" }, variables } });
  await runJob(cluster);
  await cluster.reaches("ApplyJobSucceeded", "ApplySucceeded");
  const noDrift = await compare(cluster, "NoDrift");

  const { vpcId } = (await moto.inventory()).vpcs.find(({ tagSet }) => tagSet?.length > 0);
  await moto.call("ec2", "CreateTags", { "ResourceId.1": vpcId, "Tag.1.Key": "added", "Tag.1.Value": "by hand" });
  return { noDrift, drift: await compare(cluster, "DriftReported") };
}

console.log(JSON.stringify(await measure().finally(removeScratch)));
