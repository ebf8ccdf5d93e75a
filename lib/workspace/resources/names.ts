import type { Operation } from "../../api/contract.ts";
import { ANNOTATION, LABEL } from "../../api/keys.ts";
import type { KindDefinition } from "../../api/kinds.ts";
import { sha256 } from "../../encoding/json.ts";
import { memoize } from "../../io/memoize.ts";
import type { ObjectMeta } from "../../kube/resource.ts";

/** Identifies an object by what survives a move: never by UID. */
export interface WorkspaceRef {
  kind: string;
  namespace: string;
  name: string;
  /** The stock backend's secret_suffix. */
  suffix: string;
  /** The name of its Cluster, when that is known. */
  cluster?: string;
  /** The watch filter of the manager that runs it, if that has one. */
  shard?: string;
}

/** The most Secrets that one state is spread over. */
export const MAX_PARTS = 32;

export const MAX_NAME = 253;
const MAX_LABEL = 63;
/** Leaves room for the six characters that the Job controller adds to name the pod. */
const MAX_JOB_NAME = 57;

const shortHash = memoize(256, (text: string) => sha256(text).slice(0, 16));

export function workspaceRef(
  { kind, code }: Pick<KindDefinition, "kind" | "code">,
  { namespace, name }: { namespace: string; name: string },
): WorkspaceRef {
  return { kind, namespace, name, suffix: `${shortHash(`${namespace}/${kind}/${name}`)}-${code}` };
}

/** The code of the kind, from the end of a suffix. */
export const kindCode = (suffix: string): string => suffix.slice(suffix.lastIndexOf("-") + 1);

export function labelValue(text: string): string {
  return text.length > MAX_LABEL ? shortHash(text) : text;
}

export const cutName = (name: string, length: number): string => name.slice(0, length).replace(/[.-]+$/, "");

function fitted(name: string): string {
  return name.length <= MAX_NAME ? name : `${cutName(name, MAX_NAME - 17)}-${shortHash(name)}`;
}

export const stateName = (ref: WorkspaceRef): string => `tfstate-default-${ref.suffix}`;
export const stagingName = (ref: WorkspaceRef): string => `captf-staging-${ref.suffix}`;
export const planName = (ref: WorkspaceRef): string => `captf-plan-${ref.suffix}`;
export const backupName = (ref: WorkspaceRef, serial: number | ""): string =>
  `captf-state-backup-${ref.suffix}-${serial}`;
export const partName = (head: string, index: number): string => (index === 0 ? head : `${head}-part-${index}`);
export const lockName = (ref: WorkspaceRef): string => `lock-${stateName(ref)}`;
export const runLeaseName = (ref: WorkspaceRef): string => `captf-run-${ref.suffix}`;
export const runnerName = (ref: WorkspaceRef): string => `captf-runner-${ref.suffix}`;
export const inputsName = (ref: WorkspaceRef): string => fitted(`captf-inputs-${kindCode(ref.suffix)}-${ref.name}`);
export const overflowName = (ref: WorkspaceRef, id: string): string => `captf-inputs-extra-${ref.suffix}-${id}`;
export const mirrorName = (identity: string): string => fitted(`captf-creds-${identity}`);

/** Also the name of the Job's own Secret. */
export function jobName(ref: WorkspaceRef, op: Operation, attempt: number, runId: string): string {
  const head = `captf-${kindCode(ref.suffix)}-`;
  const tail = `-${op}-a${attempt}-${sha256(`${ref.suffix}/${runId}`).slice(0, 8)}`;
  return head + cutName(ref.name.replaceAll(".", "-"), MAX_JOB_NAME - head.length - tail.length) + tail;
}

export function isRunnerPodName(ref: WorkspaceRef, name: string): boolean {
  return new RegExp(`^captf-${kindCode(ref.suffix)}-[a-z0-9-]+-a\\d+-[0-9a-f]{8}-[a-z0-9]{5}$`).test(name);
}

export function shardLabels(shard: string | undefined): Record<string, string> {
  return shard ? { [LABEL.shard]: shard } : {};
}

export type OwnedMeta = ObjectMeta & {
  namespace: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
};

/** The metadata of everything that CAPTF creates for an object. */
export function ownedMeta(
  owner: WorkspaceRef,
  name: string,
  extra: Pick<ObjectMeta, "labels" | "annotations" | "finalizers"> = {},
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
      ...shardLabels(owner.shard),
    },
    annotations: { ...extra.annotations, [ANNOTATION.ownerName]: owner.name },
  };
}
