import { expect, test } from "bun:test";
import { pods } from "../../../../lib/kube/builtin.ts";
import { Informer } from "../../../../lib/kube/informer.ts";
import { loneMachine } from "../../../support/namespace.ts";
import { inLab } from "../../lab/suite.ts";
import { nodeCluster } from "../cluster.ts";
import { running, scriptedImage, startCloud } from "../modules.ts";
import { IMAGE_VOLUMES } from "../programs.ts";

/** All of a pod's status that the manager reads, without names and times. */
function seen({ status: { phase, reason, initContainerStatuses = [], containerStatuses = [] } }) {
  const container = ({ state, imageID }) => {
    const [[kind, { reason, exitCode, startedAt, message }]] = Object.entries(state);
    return {
      kind,
      reason,
      exitCode,
      started: Boolean(startedAt),
      message: message?.slice(0, 10),
      digest: imageID.includes("@sha256:"),
    };
  };
  const init = initContainerStatuses.map(container).map(({ digest: _, ...rest }) => rest);
  return { phase, reason, init, source: containerStatuses.map(container) };
}

/** Returns how a machine's first pod looks at each of the steps, each of which waits and then acts. */
async function story(machine, steps) {
  const { kube, key } = machine;
  const informer = new Informer(kube, pods, { namespace: key.namespace });
  const versions = [];
  informer.onChange((before, after) => versions.push(after ?? before));
  const over = new AbortController();
  void informer.run(over.signal, console.error);
  try {
    const views = [];
    for (const { when, act } of steps) {
      const pod = await machine.until(`a pod for which ${when}`, () =>
        versions.find((pod) => pod.status.containerStatuses && when(pod.status)),
      );
      views.push(seen(pod));
      await act?.(pod, machine);
    }
    return views;
  } finally {
    over.abort();
  }
}

const waitingFor = (reason) => (status) => status.containerStatuses[0].state.waiting?.reason === reason;
const ended = { when: ({ phase }) => ["Succeeded", "Failed"].includes(phase) };
const remove = (pod, { kube }) => kube.delete(pods, pod.metadata);
/** Or the manager would take the stuck Job away before the kubelet's next try. */
const pause = (_pod, machine) => machine.annotate({ "cluster.x-k8s.io/paused": "" });
const reaching = (reason, act) => async (pod, machine) => {
  const { message } = await machine.reaches("ApplyJobSucceeded", reason);
  expect(message).toContain("not found");
  await act(pod, machine);
};

const CASES = {
  "a run that succeeds": { steps: [{ when: ({ phase }) => phase === "Running" }, ended], script: "sleep 3" },
  "a run that fails": { steps: [ended], script: "false" },
  "an image that cannot be pulled, and the pod's deletion": {
    absent: true,
    steps: [
      { when: waitingFor("ErrImagePull"), act: pause },
      { when: waitingFor("ImagePullBackOff"), act: remove },
      ended,
    ],
  },
  "a volume that cannot be mounted, and the pod's deletion": {
    jobs: { caBundleRef: { name: "absent" } },
    steps: [{ when: () => true, act: reaching("JobRejected", remove) }, ended],
  },
  "a variable that has no source": {
    jobs: { env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "kube-root-ca.crt", key: "absent" } } }] },
    steps: [{ when: waitingFor("CreateContainerConfigError") }],
  },
};

inLab("the sandbox shows the manager what a kubelet does", () => {
  // The sandbox stands for a kubelet whose Jobs have an init container.
  test.skipIf(IMAGE_VOLUMES).each(Object.keys(CASES))("for %s", async (name) => {
    const { steps, script = "true", jobs, absent } = CASES[name];
    const node = await nodeCluster();
    using cloud = startCloud();
    const image = absent ? `${node.registry.host}/absent:v1` : await scriptedImage();
    const real = await story(await loneMachine(node, running(image, { url: cloud.url, script }, { jobs })), steps);
    const source = { image: `sandbox.local/${absent ? "absent" : "machine"}:v1` };
    expect(await story(await loneMachine("tofu", { spec: { source, jobs }, variables: { script } }), steps)).toEqual(
      real,
    );
  });
});
