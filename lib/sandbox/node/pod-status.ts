import { timestamp } from "../../encoding/text.ts";
import type { ContainerStatus, Pod } from "../../kube/builtin.ts";

export type ContainerState = NonNullable<ContainerStatus["state"]>;

/** A container that the kubelet cannot account for, or that never ran. */
export const LOST: ContainerState = {
  terminated: {
    exitCode: 137,
    reason: "ContainerStatusUnknown",
    message: "The container could not be located when the pod was terminated",
  },
};

/** Nothing starts, not even the init container, before every volume is mounted. */
export const UNMOUNTED: ContainerState = { waiting: { reason: "PodInitializing" } };

export function containerStateOf({ status }: Pod): ContainerState | undefined {
  return status?.containerStatuses?.[0]?.state;
}

export function isUnmounted(state: ContainerState | undefined): boolean {
  return state?.waiting?.reason === UNMOUNTED.waiting?.reason;
}

/** A pull's error is shown once, and then as the reason for a backoff. */
export function waitingState(pod: Pod, image: string, reason: string, message: string): ContainerState {
  const again = reason === "ErrImagePull" && containerStateOf(pod)?.waiting?.message?.endsWith(message);
  return {
    waiting: again
      ? { reason: "ImagePullBackOff", message: `Back-off pulling image "${image}": ${reason}: ${message}` }
      : { reason, message },
  };
}

/** What a kubelet reports of a pod whose one container is in the given state. */
export function podStatus(pod: Pod, state: ContainerState, imageID: string): Pod["status"] {
  const startTime = pod.status?.startTime ?? timestamp(Date.now());
  const ended = state.terminated && (state.terminated.exitCode === 0 ? "Succeeded" : "Failed");
  const early = isUnmounted(state) || (state === LOST && isUnmounted(containerStateOf(pod)));
  const completed = { terminated: { exitCode: 0, reason: "Completed", startedAt: startTime, finishedAt: startTime } };
  const report = (
    { name, image = "" }: { name: string; image?: string },
    own: ContainerState,
    id = "",
  ): ContainerStatus => ({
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
