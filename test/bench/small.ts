import { refOf } from "../../lib/kinds/index.ts";
import { secrets } from "../../lib/kube/builtin.ts";
import { MAX_STATE_BYTES, packState } from "../../lib/state/codec.ts";
import { readState } from "../../lib/state/read.ts";
import { writeState } from "../../lib/state/write.ts";
import { noise, stateText } from "../support/states.ts";
import { helpRatio } from "./commands.ts";
import { terraformMachines } from "./fleet.ts";
import { latency } from "./latency.ts";
import { BenchManager } from "./manager.ts";
import { inParallel, MIB, memoryOf, say, upTo, waitFor } from "./measure.ts";
import { outputsOf, resourceOf } from "./node.ts";
import { runnerRatio } from "./runner.ts";
import { startSite } from "./site.ts";

async function idleMemory({ sandbox }) {
  await using manager = new BenchManager(sandbox);
  await manager.idle();
  await Bun.sleep(16_000);
  return manager.peak;
}

/** Gives a machine a state just under the limit, and waits until that is read and backed up. */
async function largeState({ kube }, manager, key) {
  const ref = refOf("TerraformMachine", key);
  const stored = await readState(kube, ref);
  const { lineage, inputsHash } = stored.content;
  const count = Math.floor(MAX_STATE_BYTES / (JSON.stringify(resourceOf("r00000", 100)).length + 1)) - 10;
  const resources = upTo(count).map((index) => resourceOf(`r${String(index % 1e5).padStart(5, "0")}`, 100, index));
  const raw = stateText({ serial: 2, lineage, resources, outputs: outputsOf(ref) });
  const packed = await packState(raw);
  using _ = manager.probe();
  await writeState(kube, ref, stored, { packed, inputsHash });
  await waitFor(async () => (await kube.get(terraformMachines, key)).status.stateBackups[0].serial === 2);
  return { mib: raw.length / MIB, stallMs: manager.stall, peakMib: manager.peak };
}

async function unrelatedSecrets({ kube }, { pid }) {
  const data = { blob: noise(100_000) };
  const before = memoryOf(pid);
  await inParallel(upTo(5000), 4, (index) =>
    kube.create(secrets, { metadata: { namespace: "default", name: `unrelated-${index}` }, data }),
  );
  return { beforeMib: before, afterMib: memoryOf(pid) };
}

/** The figures that need no fleet. */
export async function smallFigures() {
  await using site = await startSite();
  const figures = { help: await helpRatio(site.sandbox), idleMib: await idleMemory(site) };
  await using manager = new BenchManager(site.sandbox);
  say("Latency, with no fleet");
  figures.latency = await latency(site, manager);
  say("The runner");
  figures.runner = await runnerRatio(site);
  say("5,000 unrelated Secrets");
  figures.unrelated = await unrelatedSecrets(site, manager);
  say("A large state");
  figures.largeState = await largeState(site, manager, { namespace: "latency-0", name: "m-0" });
  return figures;
}
