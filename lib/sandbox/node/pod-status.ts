import { timestamp } from "../../encoding/text.ts";
import type { ContainerStatus, Pod } from "../../kube/builtin.ts";

export type State = NonNullable<ContainerStatus["state"]>;

/** A container that the kubelet cannot account for, or that never ran. */
export const LOST: State = {
  terminated: {
    exitCode: 137,
    reason: "ContainerStatusUnknown",
    message: "The container could not be located when the pod was terminated",
  },
};

/** Nothing starts, not even the init container, before every volume is mounted. */
export const UNMOUNTED: State = { waiting: { reason: "PodInitializing" } };

export function stateOf({ status }: Pod): State | undefined {
  return status?.containerStatuses?.[0]?.state;
}

export function isUnmounted(state: State | undefined): boolean {
  return state?.waiting?.reason === UNMOUNTED.waiting?.reason;
}

/** A pull's error is shown once, and then as the reason for a backoff. */
export function waitingState(pod: Pod, image: string, reason: string, message: string): State {
  const again = reason === "ErrImagePull" && stateOf(pod)?.waiting?.message?.endsWith(message);
  return {
    waiting: again
      ? { reason: "ImagePullBackOff", message: `Back-off pulling image "${image}": ${reason}: ${message}` }
      : { reason, message },
  };
}

/** What a kubelet reports of a pod whose one container is in the given state. */
export function podStatus(pod: Pod, state: State, imageID: string): Pod["status"] {
  const startTime = pod.status?.startTime ?? timestamp(Date.now());
  const ended = state.terminated && (state.terminated.exitCode === 0 ? "Succeeded" : "Failed");
  const early = isUnmounted(state) || (state === LOST && isUnmounted(stateOf(pod)));
  const completed = { terminated: { exitCode: 0, reason: "Completed", startedAt: startTime, finishedAt: startTime } };
  const report = ({ name, image = "" }: { name: string; image?: string }, own: State, id = ""): ContainerStatus => ({
    name,
    image,
    imageID: id,
    state: own,
    ready: own.running !== undefined,
    restartCount: 0,
  });
  return {
    phase: ended ?? (state.running ? "Running" : "Pending"),
    startTime,
    initContainerStatuses: pod.spec?.initContainers?.map((init) => report(init, early ? state : completed)),
    containerStatuses: pod.spec?.containers.map((own) => report(own, early ? UNMOUNTED : state, imageID)),
  };
}
