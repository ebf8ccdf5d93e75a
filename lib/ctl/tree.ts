import type { AddonSetStatus } from "../api/addons.ts";
import { ANNOTATION } from "../api/keys.ts";
import type { ConditionType } from "../catalog/conditions.ts";
import { compareText } from "../encoding/text.ts";
import { ADAPTERS } from "../kinds/index.ts";
import { ownerReference } from "../kinds/owners.ts";
import { hasAnnotation } from "../kube/resource.ts";
import { conditionOf } from "../workspace/status/conditions.ts";
import { type Cause, causeOf } from "./cause.ts";
import type { TargetObject } from "./refs.ts";

export interface StatusRow {
  object: string;
  kind: string;
  name: string;
  createdAt?: string;
  ready: string;
  /** The reasons of these conditions. */
  health?: string;
  drift?: string;
  pin?: string;
  /** An add-on has none. */
  image?: string;
  deleting: boolean;
  held: boolean;
  external: boolean;
  /** Only of an add-on. */
  disabled?: boolean;
  running?: { job: string; operation?: string; step?: string; since?: string };
  waiting?: Cause & { on?: string[] };
}

export interface AddonSetRow
  extends Pick<StatusRow, "object" | "name" | "ready" | "waiting">,
    Required<Omit<AddonSetStatus, "conditions" | "observedGeneration">> {
  namespace: string;
}

export interface StatusTree {
  observedAt: string;
  /** `name` is left out for objects that belong to no Cluster yet. */
  clusters: { namespace: string; name?: string; objects: StatusRow[]; addons?: StatusRow[] }[];
  addonSets?: AddonSetRow[];
}

const KIND_ORDER = ADAPTERS.map(({ kind }) => kind);

/** The objects of a cluster that one of them waits for. */
export function awaitedObjects({ waitsFor, reason }: Cause, related: TargetObject[]): TargetObject[] {
  if (reason === "WaitingForControlPlane")
    return related.filter(({ adapter }) => adapter.ownerField === "controlPlaneRef");
  if (waitsFor === "cluster") return related.filter(({ adapter }) => !adapter.member);
  if (waitsFor !== "members") return [];
  return related.filter(
    ({ adapter, object }) => adapter.member && (reason === "DependentsExist" || object.status?.activeJob),
  );
}

function rowOf(
  { adapter, object, name }: TargetObject,
  related: TargetObject[],
  steps: Map<string, string>,
): StatusRow {
  const { metadata, spec, status } = object;
  const reason = (type: ConditionType): string | undefined => conditionOf(status, type)?.reason;
  const cause = causeOf(adapter, object);
  const on = cause ? awaitedObjects(cause, related).flatMap((other) => (other.name === name ? [] : other.name)) : [];
  const job = status?.activeJob;
  return {
    object: name,
    kind: adapter.kind,
    name: metadata.name,
    createdAt: metadata.creationTimestamp,
    ready: conditionOf(status, "Ready")?.status ?? "Unknown",
    health: reason("InfrastructureHealthy"),
    drift: reason("DriftDetected"),
    pin: reason("SourcePinned"),
    image: spec.source.image,
    deleting: metadata.deletionTimestamp !== undefined,
    held: hasAnnotation(object, ANNOTATION.hold),
    external: hasAnnotation(object, ANNOTATION.managedBy),
    running: job && {
      job: job.name,
      operation: job.operation,
      step: steps.get(`${metadata.namespace}/${job.name}`),
      since: job.startTime,
    },
    waiting: cause && { ...cause, on: on.length > 0 ? on : undefined },
  };
}

/** `steps` has the current step of each Job, by namespace and name. `owners` names the Cluster of unlabelled objects. */
export function statusTreeOf(
  targets: TargetObject[],
  steps: Map<string, string>,
  owners: Map<string, string>,
  observedAt: string,
): StatusTree {
  const clusterOf = ({ ref, adapter, object, name }: TargetObject): string | undefined =>
    (adapter.member ? undefined : ownerReference(object.metadata, "Cluster")?.name) ??
    ref.cluster ??
    owners.get(`${ref.namespace}/${name}`);
  const groups = Map.groupBy(targets, (target) => `${target.ref.namespace} ${clusterOf(target) ?? "~"}`);
  const clusters = [...groups]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, related]) => {
      related.sort(
        (a, b) => KIND_ORDER.indexOf(a.ref.kind) - KIND_ORDER.indexOf(b.ref.kind) || compareText(a.name, b.name),
      );
      const head = related[0] as TargetObject;
      const objects = related.map((target) => rowOf(target, related, steps));
      return { namespace: head.ref.namespace, name: clusterOf(head), objects };
    });
  return { observedAt, clusters };
}

/** A Cluster of another provider may have add-ons and nothing else. */
export function withAddons(
  tree: StatusTree,
  addons: { namespace: string; cluster: string; row: StatusRow }[],
): StatusTree {
  const keyOf = (namespace: string, name = "~"): string => `${namespace} ${name}`;
  const clusters = new Map(tree.clusters.map((cluster) => [keyOf(cluster.namespace, cluster.name), { ...cluster }]));
  for (const { namespace, cluster: name, row } of addons.toSorted((a, b) => compareText(a.row.name, b.row.name))) {
    const cluster = clusters.get(keyOf(namespace, name)) ?? { namespace, name, objects: [] };
    clusters.set(keyOf(namespace, name), { ...cluster, addons: [...(cluster.addons ?? []), row] });
  }
  return { ...tree, clusters: [...clusters].sort(([a], [b]) => compareText(a, b)).map(([, cluster]) => cluster) };
}

export function rowsOf({ objects, addons = [] }: StatusTree["clusters"][number]): StatusRow[] {
  return [...objects, ...addons];
}

export function needsPerson({ clusters, addonSets = [] }: StatusTree): boolean {
  return [...clusters.flatMap(rowsOf), ...addonSets].some(({ waiting }) => waiting?.waitsFor === "person");
}
