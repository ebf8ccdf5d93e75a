import type { Operation } from "../../api/contract.ts";
import { ANNOTATION, LABEL } from "../../api/keys.ts";
import { WORKLOADS, type WorkloadKind } from "../../api/kinds.ts";
import { sha256 } from "../../encoding/json.ts";
import type { Meta } from "../../kube/builtin.ts";

/** Identifies an object by what survives a move: never by UID. */
export interface Ref {
  kind: WorkloadKind;
  namespace: string;
  name: string;
  /** The stock backend's secret_suffix. */
  suffix: string;
}

/** The most Secrets that one state is spread over. */
export const MAX_PARTS = 32;

const MAX_NAME = 253;
const MAX_LABEL = 63;
/** Leaves room for the six characters that the Job controller adds to name the pod. */
const MAX_JOB_NAME = 57;

export function refOf(kind: WorkloadKind, { namespace, name }: { namespace: string; name: string }): Ref {
  return {
    kind,
    namespace,
    name,
    suffix: `${sha256(`${namespace}/${kind}/${name}`).slice(0, 16)}-${WORKLOADS[kind].code}`,
  };
}

export function labelValue(text: string): string {
  return text.length > MAX_LABEL ? sha256(text).slice(0, 16) : text;
}

const cut = (name: string, length: number): string => name.slice(0, length).replace(/[.-]+$/, "");

function fitted(name: string): string {
  return name.length <= MAX_NAME ? name : `${cut(name, MAX_NAME - 17)}-${sha256(name).slice(0, 16)}`;
}

export const stateName = (ref: Ref): string => `tfstate-default-${ref.suffix}`;
export const stagingName = (ref: Ref): string => `captf-staging-${ref.suffix}`;
export const planName = (ref: Ref): string => `captf-plan-${ref.suffix}`;
export const backupName = (ref: Ref, serial: number | ""): string => `captf-state-backup-${ref.suffix}-${serial}`;
export const partName = (head: string, index: number): string => (index === 0 ? head : `${head}-part-${index}`);
export const lockName = (ref: Ref): string => `lock-${stateName(ref)}`;
export const runLeaseName = (ref: Ref): string => `captf-run-${ref.suffix}`;
export const runnerName = (ref: Ref): string => `captf-runner-${ref.suffix}`;
export const inputsName = (ref: Ref): string => fitted(`captf-inputs-${WORKLOADS[ref.kind].code}-${ref.name}`);
export const overflowName = (ref: Ref, id: string): string => `captf-inputs-extra-${ref.suffix}-${id}`;
export const mirrorName = (identity: string): string => fitted(`captf-creds-${identity}`);

/** Also the name of the Job's own Secret. */
export function jobName(ref: Ref, op: Operation, attempt: number, runId: string): string {
  const head = `captf-${WORKLOADS[ref.kind].code}-`;
  const tail = `-${op}-a${attempt}-${sha256(`${ref.suffix}/${runId}`).slice(0, 8)}`;
  return head + cut(ref.name.replaceAll(".", "-"), MAX_JOB_NAME - head.length - tail.length) + tail;
}

export function isRunnerPodName(ref: Ref, name: string): boolean {
  return new RegExp(`^captf-${WORKLOADS[ref.kind].code}-[a-z0-9-]+-a\\d+-[0-9a-f]{8}-[a-z0-9]{5}$`).test(name);
}

/** An object, with the name of its Cluster when that is known. */
export interface Owner extends Ref {
  cluster?: string;
}

export type OwnedMeta = Meta & {
  namespace: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
};

/** The metadata of everything that CAPTF creates for an object. */
export function ownedMeta(
  owner: Owner,
  name: string,
  extra: Pick<Meta, "labels" | "annotations" | "finalizers"> = {},
): OwnedMeta {
  return {
    ...extra,
    name,
    namespace: owner.namespace,
    labels: {
      ...extra.labels,
      [LABEL.managed]: "true",
      [LABEL.suffix]: owner.suffix,
      [LABEL.ownerKind]: owner.kind,
      [LABEL.ownerName]: labelValue(owner.name),
      ...(owner.cluster && { [LABEL.clusterName]: labelValue(owner.cluster) }),
    },
    annotations: { ...extra.annotations, [ANNOTATION.ownerName]: owner.name },
  };
}

/** The object that something was made for. A module can edit its own Secrets, so the marks must agree. */
export function ownerOf({ namespace, labels, annotations }: Meta): Ref | undefined {
  const kind = labels?.[LABEL.ownerKind] ?? "";
  const name = annotations?.[ANNOTATION.ownerName];
  if (!namespace || !name || !Object.hasOwn(WORKLOADS, kind)) return undefined;
  const ref = refOf(kind as WorkloadKind, { namespace, name });
  return ref.suffix === labels?.[LABEL.suffix] ? ref : undefined;
}
