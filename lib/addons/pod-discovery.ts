import type { ApplySpec } from "../api/addons.ts";
import { type Pod, pods } from "../kube/builtin.ts";
import { ignoring } from "../kube/errors.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import { matchesSelector } from "../kube/selector.ts";
import { describeObject, groupKind, type ObjectRef, objectRef } from "./model/objects.ts";
import type { Workload } from "./model/workloads.ts";
import { isRollingOut, ROLLING_KINDS } from "./model/workloads.ts";
import type { TargetClient } from "./target-client.ts";

const MAX_GENERATIONS = 10;
const ALWAYS_RUNNING = [
  "/Pod",
  "/ReplicationController",
  "apps/DaemonSet",
  "apps/Deployment",
  "apps/ReplicaSet",
  "apps/StatefulSet",
];

/** A pod that is terminating, or that failed under a controller, is about to be replaced or has been. */
function isCurrentPod({ metadata, status }: Pod): boolean {
  return !metadata.deletionTimestamp && !(status?.phase === "Failed" && metadata.ownerReferences?.length);
}

/** Why a pod is not ready, if it is not. One that has run to its end is. */
function whyNotReady({ status }: Pod): string | undefined {
  const { phase = "Pending", conditions = [], initContainerStatuses = [], containerStatuses = [] } = status ?? {};
  if (phase === "Succeeded" || conditions.some(({ type, status }) => type === "Ready" && status === "True"))
    return undefined;
  const waiting = [...initContainerStatuses, ...containerStatuses].map(({ state }) => state?.waiting?.reason);
  return waiting.find(Boolean) ?? (phase === "Running" ? "Running, but not ready" : phase);
}

/** What has been found out about one apply, and stays true until the next. Objects go by their UIDs. */
export interface PodFindings {
  /** For each owner that has been looked up, the applied object that it descends from, if any. */
  origins: Map<string, Promise<string | undefined>>;
  /** The workloads that have been seen to finish rolling out. */
  rolledOut: Set<string | undefined>;
}

export const newPodFindings = (): PodFindings => ({ origins: new Map(), rolledOut: new Set() });

/** Finds the pods of what one apply has made. */
export class PodDiscovery {
  private readonly roots: ObjectRef[];
  private readonly selectors;

  constructor(
    private readonly connection: TargetClient,
    spec: ApplySpec,
    private readonly applied: ObjectRef[],
    private readonly findings = newPodFindings(),
  ) {
    this.roots = spec.discoveryStrategy === "selectors-only" ? [] : applied;
    this.selectors = spec.kubernetesDiscoveryTemplateSpec?.extraSelectors ?? [];
  }

  /** Where pods are looked for. */
  get namespaces(): string[] {
    const named = this.applied.flatMap((object) =>
      groupKind(object) === "/Namespace" ? object.name : (object.namespace ?? []),
    );
    return named.length > 0 ? [...new Set(named)] : [this.connection.namespace];
  }

  async claims(pod: Pod): Promise<boolean> {
    const selected = this.selectors.some((selector) => matchesSelector(selector, pod.metadata.labels ?? {}));
    return selected || (await this.originOf(pod.metadata)) !== undefined;
  }

  /** What keeps the add-on from being ready at this moment, and how many pods it has. */
  async readiness(): Promise<{ pods: number; faults: string[] }> {
    const { rolledOut } = this.findings;
    const rolling = (root: ObjectRef): boolean => ROLLING_KINDS.includes(groupKind(root)) && !rolledOut.has(root.uid);
    // Before the pods, so that those which a finished rollout made are among them.
    for (const root of this.roots.filter(rolling)) {
      const live = await this.workload(root);
      if (!live || !isRollingOut(live)) rolledOut.add(root.uid);
    }
    const found: Pod[] = [];
    const served = new Set<string | undefined>();
    for (const namespace of this.namespaces) {
      const { items } = await this.connection.kube.list(pods, { namespace }, trimToReadiness);
      for (const pod of items.filter(isCurrentPod)) {
        if (await this.claims(pod)) found.push(pod);
        served.add(await this.originOf(pod.metadata));
      }
    }
    const faults = found.flatMap((pod) => {
      const why = whyNotReady(pod);
      return why ? `the pod ${pod.metadata.namespace}/${pod.metadata.name} is ${why}` : [];
    });
    for (const root of this.roots)
      if (!served.has(root.uid) && (await this.wantsPods(root))) faults.push(`${describeObject(root)} has no pod`);
      else if (rolling(root)) faults.push(`${describeObject(root)} is rolling out`);
    if (this.roots.length === 0 && found.length === 0 && this.selectors.length > 0)
      faults.push("no pod matches the extraSelectors");
    return { pods: found.length, faults };
  }

  private async workload(root: ObjectRef): Promise<Workload | undefined> {
    const resource = await this.connection.resourceOf(root);
    return resource && ((await this.connection.kube.get(resource, root)) as Workload | undefined);
  }

  private async wantsPods(root: ObjectRef): Promise<boolean> {
    const isJob = groupKind(root) === "batch/Job";
    if (!isJob && !ALWAYS_RUNNING.includes(groupKind(root))) return false;
    const live = await this.workload(root);
    const { observedGeneration, desiredNumberScheduled, conditions = [] } = live?.status ?? {};
    const over = conditions.some(({ type, status }) => ["Complete", "Suspended"].includes(type) && status === "True");
    if (isJob) return live !== undefined && !over;
    const noNodeFits = desiredNumberScheduled === 0 && observedGeneration === live?.metadata.generation;
    return live?.spec?.replicas !== 0 && !noNodeFits;
  }

  private async originOf(
    { uid, namespace, ownerReferences = [] }: ObjectMeta,
    generation = 0,
  ): Promise<string | undefined> {
    const { origins } = this.findings;
    const isApplied = (wanted?: string): boolean => this.roots.some((root) => root.uid === wanted);
    const direct = [uid, ...ownerReferences.map((owner) => owner.uid)].find(isApplied);
    if (direct || this.roots.length === 0 || generation === MAX_GENERATIONS) return direct;
    for (const owner of ownerReferences) {
      // By generation too, or a cycle of owners would wait for itself.
      const key = `${owner.uid} ${generation}`;
      const lookingUp = origins.getOrInsertComputed(key, () => this.lookUp({ ...owner, namespace }, generation + 1));
      const origin = await lookingUp.catch((error) => {
        origins.delete(key);
        throw error;
      });
      if (origin) return origin;
    }
    return undefined;
  }

  private async lookUp(reference: object, generation: number): Promise<string | undefined> {
    const { data: owner } = objectRef.safeParse(reference);
    const live = owner && (await this.connection.find(owner).catch(ignoring(403)));
    return live && live.metadata.uid === owner?.uid ? this.originOf(live.metadata, generation) : undefined;
  }
}

function trimToReadiness({ metadata, status }: Pod): Pod {
  const { name, namespace, uid, labels, ownerReferences, deletionTimestamp } = metadata;
  return { metadata: { name, namespace, uid, labels, ownerReferences, deletionTimestamp }, status };
}
