import { LABEL } from "../../lib/api/keys.ts";
import { jobs } from "../../lib/kube/builtin.ts";
import { Informer } from "../../lib/kube/informer.ts";
import { jobEnd } from "../../lib/workspace/run/outcome.ts";
import { createBootstrap, createCluster, createMachine, PER_CLUSTER, terraformMachines } from "./fleet.ts";
import { median, quantile, timed, upTo, waitFor } from "./measure.ts";

const SAMPLES = 100;
export const LATENCY_OBJECTS = SAMPLES + SAMPLES / PER_CLUSTER;

export const reasonOf = (object, type) => object?.status?.conditions?.find((one) => one.type === type)?.reason;

/** Patches the status of a machine, and changes nothing that CAPTF reads. */
export function rawWrite(kube, key, serial) {
  return kube.patch(terraformMachines, key, { status: { observedGeneration: serial } }, "status");
}

/** One machine at a time, in clusters like those of the fleet, and each moment as a watch reports it. The raw writes go between the samples. */
export async function latency({ kube, baseline }, manager) {
  const over = new AbortController();
  const moments = new Map();
  const note = (what, name) => moments.has(`${what} ${name}`) || moments.set(`${what} ${name}`, performance.now());
  const [started, built] = [jobs, terraformMachines].map(
    (resource) => new Informer(kube, resource, { changesOnly: true }),
  );
  started.onChange((_, job) => job && note(jobEnd(job) ? "finished" : "created", job.metadata.labels[LABEL.ownerName]));
  built.onChange((_, machine) => reasonOf(machine, "Ready") === "Ready" && note("ready", machine.metadata.name));
  for (const informer of [started, built]) void informer.run(over.signal, () => {});
  await Promise.all([started.synced, built.synced]);
  const [raw, toJob, toReady] = [[], [], []];
  for (const index of upTo(SAMPLES)) {
    const key = { namespace: `latency-${Math.floor(index / PER_CLUSTER)}`, name: `m-${index}` };
    if (index % PER_CLUSTER === 0) await createCluster(kube, key.namespace);
    await createMachine(kube, key);
    await waitFor(() => reasonOf(built.get(key), "DependenciesReady") === "WaitingForBootstrapData", 20);
    await Bun.sleep(100);
    for (const serial of upTo(3)) raw.push(await timed(() => rawWrite(kube, baseline, 3 * index + serial + 1)));
    await createBootstrap(kube, key);
    const began = performance.now();
    await waitFor(() => moments.has(`ready ${key.name}`), 20);
    const at = (what) => moments.get(`${what} ${key.name}`);
    toJob.push(at("created") - began);
    toReady.push(at("ready") - at("finished"));
  }
  over.abort();
  await manager.idle();
  const write = median(raw);
  const ratios = (values) => ({ median: median(values) / write, p99: quantile(values, 0.99) / write });
  return { rawWriteMs: write, toJob: ratios(toJob), toReady: ratios(toReady) };
}
