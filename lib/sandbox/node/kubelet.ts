import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { jsonEqual } from "../../encoding/json.ts";
import { timestamp } from "../../encoding/text.ts";
import { type Container, type Pod, pods } from "../../kube/builtin.ts";
import { Informer } from "../../kube/informer.ts";
import { Recorder, referenceTo } from "../../kube/recorder.ts";
import { keyOf, pathOf } from "../../kube/resource.ts";
import { POD_PATHS } from "../../workspace/resources/pod-paths.ts";
import { podEnded } from "../../workspace/run/outcome.ts";
import { MAX_RESULT_BYTES } from "../../workspace/run/result.ts";
import { logError, runController } from "../controller.ts";
import { RUNNER_GRACE_PERIOD } from "../down.ts";
import { type ProcessId, sendSignal, startDetached, stopProcess } from "../processes.ts";
import { ContainerWaiting, type NodeContext, prepareContainer, renewToken } from "./container.ts";
import { serveLogs } from "./logs.ts";
import { killLeftovers, podLog, podRoot, recordProcess } from "./pod-files.ts";
import {
  type ContainerState,
  containerStateOf,
  isUnmounted,
  LOST,
  podStatus,
  UNMOUNTED,
  waitingState,
} from "./pod-status.ts";

interface Running extends ProcessId {
  imageID: string;
  state: ContainerState;
  tokenAt: number;
  stopping?: Promise<void>;
}

const NODE = "sandbox";
const RETRY = 1000;
const TOKEN_RENEWAL = 30 * 60_000;

/** Runs each runner pod as a local process, and reports on it as a kubelet does. */
class Kubelet {
  readonly pods: Informer<Pod>;
  readonly running = new Map<string, Running>();
  wake: (key: string) => void = () => {};
  private draining = false;
  private readonly recorder: Recorder;

  constructor(private readonly context: NodeContext) {
    this.pods = new Informer(context.kube, pods);
    this.recorder = new Recorder(context.kube, { controller: "kubelet", instance: NODE, action: "Mount" }, logError);
  }

  async reconcile(key: string): Promise<number | undefined> {
    const [namespace, name = ""] = key.split("/");
    const pod = this.pods.get({ namespace, name });
    const container = pod?.spec?.containers[0];
    const process = this.running.get(key);
    if (!pod || !container || podEnded(pod)) {
      if (process) await stopProcess(process, 2000);
      this.running.delete(key);
      rmSync(podRoot(this.context.sandbox, { namespace, name }), { recursive: true, force: true });
      if (pod?.metadata.deletionTimestamp)
        await this.context.kube.delete(pods, pod.metadata, { gracePeriodSeconds: 0 });
      return undefined;
    }
    if (process) return this.syncRunning(pod, process);
    if (!pod.spec?.nodeName) return this.bind(pod);
    if (pod.metadata.deletionTimestamp || pod.status?.phase === "Running") return this.report(pod, LOST);
    return this.draining ? undefined : this.start(pod, container);
  }

  private async bind({ metadata: { namespace, name } }: Pod): Promise<undefined> {
    const body = { apiVersion: "v1", kind: "Binding", metadata: { name }, target: { name: NODE } };
    await this.context.kube.request({ method: "POST", path: `${pathOf(pods, { namespace, name })}/binding`, body });
  }

  private async start(pod: Pod, container: Container): Promise<number | undefined> {
    const { sandbox } = this.context;
    const key = keyOf(pod.metadata);
    const root = podRoot(sandbox, pod.metadata);
    try {
      const { command, cwd, env, imageID } = await prepareContainer(this.context, pod, container);
      const log = podLog(sandbox, pod.metadata);
      mkdirSync(dirname(log), { recursive: true });
      const { exited, ...started } = startDetached(command, log, { cwd, env });
      recordProcess(root, started);
      const startedAt = timestamp(Date.now());
      const process: Running = { ...started, imageID, state: { running: { startedAt } }, tokenAt: Date.now() };
      this.running.set(key, process);
      void exited
        .then((exitCode) => {
          // When a container's first process ends, so do all the others.
          sendSignal(-started.pid, "SIGKILL");
          const message =
            readFileSync(join(root, POD_PATHS.result)).subarray(0, MAX_RESULT_BYTES).toString() || undefined;
          const reason = exitCode === 0 ? "Completed" : "Error";
          process.state = { terminated: { exitCode, reason, message, startedAt, finishedAt: timestamp(Date.now()) } };
        })
        .catch(() => {
          process.state = LOST;
        })
        .finally(() => this.wake(key));
      return await this.syncRunning(pod, process);
    } catch (error) {
      if (!(error instanceof ContainerWaiting)) throw error;
      // As with a kubelet, a volume that cannot be mounted is reported in an Event and not in the status.
      const { reason, message } = error;
      const unmounted = reason === "ContainerCreating";
      if (unmounted && !isUnmounted(containerStateOf(pod))) {
        this.recorder.record(referenceTo(pods, pod), { type: "Warning", reason: "FailedMount", note: message });
      }
      await this.report(pod, unmounted ? UNMOUNTED : waitingState(pod, container.image ?? "", reason, message));
      return RETRY;
    }
  }

  private async syncRunning(pod: Pod, process: Running): Promise<number> {
    if (pod.metadata.deletionTimestamp)
      process.stopping ??= stopProcess(process, (pod.metadata.deletionGracePeriodSeconds ?? 30) * 1000);
    await this.report(pod, process.state, process.imageID);
    if (process.state.running && Date.now() >= process.tokenAt + TOKEN_RENEWAL) {
      await renewToken(this.context, pod);
      process.tokenAt = Date.now();
    }
    return TOKEN_RENEWAL;
  }

  private async report(pod: Pod, state: ContainerState, imageID = ""): Promise<undefined> {
    if (jsonEqual(containerStateOf(pod), state)) return;
    const status = podStatus(pod, state, imageID);
    this.pods.put(
      await this.context.kube.patch(pods, pod.metadata, { metadata: { uid: pod.metadata.uid }, status }, "status"),
    );
  }

  /** Stops every runner gracefully, and reports how each ended. */
  async drain(): Promise<void> {
    this.draining = true;
    await Promise.all([...this.running.values()].map((process) => stopProcess(process, RUNNER_GRACE_PERIOD)));
  }
}

export async function runNode(context: NodeContext, shutdown: AbortSignal): Promise<void> {
  killLeftovers(context.sandbox);
  const kubelet = new Kubelet(context);
  using _logs = await serveLogs(context, NODE, (pod) => kubelet.running.get(keyOf(pod))?.state.running !== undefined);
  const drained = new AbortController();
  shutdown.addEventListener("abort", () => void kubelet.drain().finally(() => drained.abort()));
  await runController(
    { informers: [kubelet.pods], signal: drained.signal, work: (key) => kubelet.reconcile(key) },
    (queue) => {
      kubelet.wake = (key) => queue.add(key);
      kubelet.pods.onChange((before, after) => {
        const pod = (after ?? before) as Pod;
        if (pod.spec?.containers[0]?.args?.[0] === "runner") queue.add(keyOf(pod.metadata));
      });
    },
  );
}
