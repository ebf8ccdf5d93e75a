import { ANNOTATION } from "../../lib/api/keys.ts";
import { timestamp } from "../../lib/encoding/text.ts";
import { refOf } from "../../lib/kinds/index.ts";
import { leases, pods, secrets } from "../../lib/kube/builtin.ts";
import { Informer } from "../../lib/kube/informer.ts";
import { podStatus } from "../../lib/sandbox/node/pod-status.ts";
import { packState } from "../../lib/state/codec.ts";
import { backendLabels, partSecret } from "../../lib/state/parts.ts";
import { lockName, ownedMeta, stateName } from "../../lib/workspace/resources/names.ts";
import { REQUEST_FILE } from "../../lib/workspace/run/request.ts";
import { encodeResult } from "../../lib/workspace/run/result.ts";
import { noise, stateText } from "../support/states.ts";
import { POOL_SIZE } from "./fleet.ts";
import { say, upTo } from "./measure.ts";

export function resourceOf(name, bytes, seed = 0) {
  const attributes = { id: name, content: noise(bytes, seed), tags: { name, team: "bench" }, ports: [22, 443] };
  return { mode: "managed", type: "example_thing", name, instances: [{ schema_version: 0, attributes }] };
}

export function outputsOf({ kind, namespace, name }, home) {
  const id = `bench://${namespace}/${name}`;
  const values = {
    TerraformCluster: {
      control_plane_endpoint: { host: "10.0.0.1", port: 6443 },
      exports: { cidr: "10.0.0.0/16", home },
    },
    TerraformMachinePool: { provider_id: id, provider_id_list: upTo(POOL_SIZE).map((index) => `${id}/${index}`) },
    TerraformMachine: {
      provider_id: id,
      addresses: [
        { type: "Hostname", address: name },
        { type: "InternalIP", address: "10.0.0.2" },
      ],
      failure_domain: "zone-a",
      interruptible: false,
    },
  }[kind];
  const all = { ...values, health: { state: "running", healthy: true } };
  return Object.fromEntries(Object.entries(all).map(([output, value]) => [output, { value, sensitive: true }]));
}

/** Leaves what a runner and a kubelet leave: a state, a free lock with its note, and a pod that has succeeded. */
async function finish(kube, pod, home) {
  const { namespace } = pod.metadata;
  const { secretName } = pod.spec.volumes.find(({ name }) => name === "config").secret;
  const { data } = await kube.get(secrets, { namespace, name: secretName });
  const { object, lineage, inputsHash, job } = JSON.parse(atob(data[REQUEST_FILE]));
  const owner = { ...refOf(object.kind, object), cluster: object.cluster };
  const resources = ["disk", "server", "address"].map((name) => resourceOf(name, 600));
  const state = await packState(stateText({ lineage, resources, outputs: outputsOf(object, home) }));
  const head = { namespace, name: stateName(owner), annotations: { [ANNOTATION.inputsHash]: inputsHash } };
  await kube.patch(secrets, head, partSecret(head, state));
  const steps = ["prepare", "init", "validate", "apply"].map((name) => ({
    name,
    exitCode: 0,
    durationMilliseconds: 1,
  }));
  const changes = { add: 3, change: 0, destroy: 0, import: 0 };
  const message = encodeResult({ version: 1, job, began: true, steps, changes, runtimeVersion: "1.11.5" });
  const annotations = { "captf.io/last-job": job, "captf.io/last-result": message };
  await kube.create(leases, {
    metadata: ownedMeta(owner, lockName(owner), { labels: backendLabels(owner), annotations }),
  });
  const now = timestamp(Date.now());
  const terminated = { exitCode: 0, reason: "Completed", message, startedAt: now, finishedAt: now };
  const imageID = `${pod.spec.containers[0].image.split(":")[0]}@sha256:${"0".repeat(64)}`;
  await kube.patch(pods, pod.metadata, { status: podStatus(pod, { terminated }, imageID) }, "status");
}

/** A node that runs nothing, and finishes every pod at once. `take` may claim a pod for itself. */
export function standInNode(kube, home, signal) {
  const pending = new Informer(kube, pods, { fieldSelector: "status.phase=Pending" });
  const node = { take: (_pod) => false };
  pending.onChange((before, pod) => {
    if (!before && !node.take(pod)) finish(kube, pod, home).catch((error) => say(`the node failed: ${error.message}`));
  });
  void pending.run(signal, () => {});
  return node;
}
