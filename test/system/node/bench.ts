// A benchmark, run by `npm run bench:node`. It has the form of a test so that it can use the node's launcher.
import { expect, test } from "bun:test";
import { configMaps, jobs, pods, secrets } from "../../../lib/kube/builtin.ts";
import { Informer } from "../../../lib/kube/informer.ts";
import { MAIN_FILE, VALUES_FILE } from "../../../lib/workspace/inputs/render.ts";
import { POD_PATHS } from "../../../lib/workspace/resources/pod-paths.ts";
import { podEnded } from "../../../lib/workspace/run/outcome.ts";
import { median, upTo, waitFor } from "../../bench/measure.ts";
import { inLab } from "../lab/suite.ts";
import { nodeCluster } from "./cluster.ts";
import { moduleImage, nodeNamespace, RANDOM, running } from "./modules.ts";

const SAMPLES = 11;
const { runtime, providers, work, config } = POD_PATHS;
const SCRIPT = [
  `/bin/busybox cp ${config}/* .`,
  `${runtime} version -json`,
  `${runtime} init -plugin-dir=${providers}`,
  `${runtime} validate`,
  `${runtime} apply -auto-approve`,
].join(" && ");

/** Milliseconds from each pod's creation to its end, as a watch reports them, by the name of its Job. */
function timePods({ kube, namespace }, signal) {
  const [created, took] = [new Map(), new Map()];
  const informer = new Informer(kube, pods, { namespace });
  informer.onChange((before, pod) => {
    const job = pod?.metadata.labels["job-name"];
    if (!before) created.set(job, performance.now());
    else if (pod && podEnded(pod) && !podEnded(before))
      took.set(job, { phase: pod.status.phase, milliseconds: performance.now() - created.get(job) });
  });
  void informer.run(signal, console.error);
  return async ({ metadata: { name } }) => {
    await waitFor(() => took.has(name));
    expect(took.get(name).phase).toBe("Succeeded");
    return took.get(name).milliseconds;
  };
}

/** The same pod with no runner: a shell runs the same commands on the same root, with local state. */
async function bareJob({ kube, namespace }, name, { spec: { template } }, { data }) {
  const main = JSON.parse(atob(data[MAIN_FILE]));
  main.module.role.source = `../..${POD_PATHS.module}`;
  const metadata = { namespace, name };
  await kube.create(configMaps, {
    metadata,
    data: { [MAIN_FILE]: JSON.stringify(main), [VALUES_FILE]: atob(data[VALUES_FILE]) },
  });
  const [source] = template.spec.containers;
  const volumeMounts = source.volumeMounts.filter(({ mountPath }) => [work, config, "/tmp"].includes(mountPath));
  const env = Object.entries({ HOME: work, CHECKPOINT_DISABLE: "1" }).map(([name, value]) => ({ name, value }));
  const spec = {
    ...template.spec,
    initContainers: [],
    containers: [{ ...source, command: ["/bin/sh", "-c", SCRIPT], args: [], env, volumeMounts }],
    volumes: volumeMounts.map(({ name }) => ({
      name,
      ...(name === "config" ? { configMap: { name: metadata.name } } : { emptyDir: {} }),
    })),
  };
  return kube.create(jobs, { metadata, spec: { backoffLimit: 0, template: { spec } } });
}

inLab("on a real node", () => {
  test("an apply's Job, against a bare Job that runs the same commands", async () => {
    const ns = await nodeNamespace();
    const image = await moduleImage("timed:v1", "machine", { more: RANDOM, base: (await nodeCluster()).bases.musl });
    await ns.externalCluster();
    const over = new AbortController();
    const timeOf = timePods(ns, over.signal);
    const [ours, bare] = [[], []];
    // The first round pulls the image, and does not count.
    for (const index of upTo(SAMPLES + 1)) {
      const machine = await ns.machine({ name: `m-${index}`, ...running(image) });
      const job = await machine.until("its Job", async () => (await machine.jobs())[0]);
      const root = await ns.kube.get(secrets, job.metadata);
      ours.push(await timeOf(job));
      await machine.ready();
      bare.push(await timeOf(await bareJob(ns, `bare-${index}`, job, root)));
    }
    over.abort();
    const [jobMs, bareMs] = [ours, bare].map((times) => median(times.slice(1)));
    console.log(JSON.stringify({ jobMs, bareMs, ratio: jobMs / bareMs }));
  });
});
