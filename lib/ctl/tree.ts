import { ANNOTATION } from "../api/keys.ts";
import type { ConditionType } from "../catalog/conditions.ts";
import { compareText } from "../encoding/text.ts";
import { ADAPTERS } from "../kinds/index.ts";
import { ownerReference } from "../kinds/owners.ts";
import { hasAnnotation } from "../kube/resource.ts";
import { conditionOf } from "../workspace/status/conditions.ts";
import { type Cause, causeOf } from "./cause.ts";
import type { Target } from "./refs.ts";

export interface Row {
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

export interface Tree {
  observedAt: string;
  /** `name` is left out for objects that belong to no Cluster yet. */
  clusters: { namespace: string; name?: string; objects: Row[]; addons?: Row[] }[];
}

const KIND_ORDER = ADAPTERS.map(({ kind }) => kind);

/** The objects of a family that one of them waits for. */
export function awaited({ waitsFor, reason }: Cause, family: Target[]): Target[] {
  if (waitsFor === "cluster") return family.filter(({ adapter }) => !adapter.member);
  if (waitsFor !== "members") return [];
  return family.filter(
    ({ adapter, object }) => adapter.member && (reason === "DependentsExist" || object.status?.activeJob),
  );
}

function rowOf({ adapter, object, name }: Target, family: Target[], steps: Map<string, string>): Row {
  const { metadata, spec, status } = object;
  const reason = (type: ConditionType): string | undefined => conditionOf(status, type)?.reason;
  const cause = causeOf(adapter, object);
  const on = cause ? awaited(cause, family).map((other) => other.name) : [];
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
export function treeOf(
  targets: Target[],
  steps: Map<string, string>,
  owners: Map<string, string>,
  observedAt: string,
): Tree {
  const clusterOf = ({ ref, adapter, object, name }: Target): string | undefined =>
    (adapter.member ? undefined : ownerReference(object.metadata, "Cluster")?.name) ??
    ref.cluster ??
    owners.get(`${ref.namespace}/${name}`);
  const groups = Map.groupBy(targets, (target) => `${target.ref.namespace} ${clusterOf(target) ?? "~"}`);
  const clusters = [...groups]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, family]) => {
      family.sort(
        (a, b) => KIND_ORDER.indexOf(a.ref.kind) - KIND_ORDER.indexOf(b.ref.kind) || compareText(a.name, b.name),
      );
      const head = family[0] as Target;
      return {
        namespace: head.ref.namespace,
        name: clusterOf(head),
        objects: family.map((target) => rowOf(target, family, steps)),
      };
    });
  return { observedAt, clusters };
}

/** A Cluster of another provider may have add-ons and nothing else. */
export function withAddons(tree: Tree, addons: { namespace: string; cluster: string; row: Row }[]): Tree {
  const keyOf = (namespace: string, name = "~"): string => `${namespace} ${name}`;
  const clusters = new Map(tree.clusters.map((cluster) => [keyOf(cluster.namespace, cluster.name), { ...cluster }]));
  for (const { namespace, cluster: name, row } of addons.toSorted((a, b) => compareText(a.row.name, b.row.name))) {
    const cluster = clusters.get(keyOf(namespace, name)) ?? { namespace, name, objects: [] };
    clusters.set(keyOf(namespace, name), { ...cluster, addons: [...(cluster.addons ?? []), row] });
  }
  return { ...tree, clusters: [...clusters].sort(([a], [b]) => compareText(a, b)).map(([, cluster]) => cluster) };
}

export function rowsOf({ objects, addons = [] }: Tree["clusters"][number]): Row[] {
  return [...objects, ...addons];
}

export function needsPerson({ clusters }: Tree): boolean {
  return clusters.some((cluster) => rowsOf(cluster).some(({ waiting }) => waiting?.waitsFor === "person"));
}
