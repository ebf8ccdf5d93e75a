import type { Operation } from "../api/contract.ts";
import { isExclusive } from "../api/contract.ts";
import { LABEL } from "../api/keys.ts";
import type { TerraformPolicy } from "../api/kinds.ts";
import { type Identity, identities, type TerraformObject, terraformPolicies } from "../api/kinds.ts";
import type { MachineTemplate } from "../api/schemas/machine.ts";
import { machineTemplates } from "../api/schemas/machine.ts";
import type { StateStore } from "../api/schemas/state-store.ts";
import { stateStores } from "../api/schemas/state-store.ts";
import type { AdaptedObject, KindAdapter } from "../kinds/adapter.ts";
import type { CapiOwner } from "../kinds/capi.ts";
import { clusters } from "../kinds/capi.ts";
import { findAdapter } from "../kinds/index.ts";
import * as builtin from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { Informer, type InformerOptions } from "../kube/informer.ts";
import { identityOnly, type KubeObject, type Resource } from "../kube/resource.ts";
import type { MemberDefaults } from "../workspace/inputs/effective-spec.ts";
import { failedRules } from "../workspace/policy/verdicts.ts";
import { GO_INPUTS, goInputsNames, isGoResourceOf } from "../workspace/record/from-go.ts";
import { labelValue, mirrorName, type WorkspaceRef, workspaceRef } from "../workspace/resources/names.ts";
import { jobEnd, podEnded } from "../workspace/run/outcome.ts";
import { reportsOtherOwner } from "../workspace/store/verdict.ts";
import {
  identityAndLabel,
  metadataOnly,
  trimCapi,
  trimEvent,
  trimJob,
  trimPod,
  trimTerraformObject,
  withoutLastApplied,
} from "./trim.ts";

interface KindCaches {
  adapter: KindAdapter;
  objects: Informer<TerraformObject>;
  owners: Informer<CapiOwner>;
}

/** The part of a fleet that one --watch-filter selects. */
export interface Shard {
  name: string;
  /** The Secrets and locks that have no shard's label, as ctl, a workstation or a manager without a filter writes them. */
  unlabelled: Informer<KubeObject>[];
}

export interface Caches {
  /** If set, the caches lack other shards' objects, their Machines and MachinePools, and what was made for them. */
  shard?: Shard;
  kinds: KindCaches[];
  clusters: Informer<CapiOwner>;
  identities: Informer<Identity>;
  policies: Informer<TerraformPolicy>;
  stores: Informer<StateStore>;
  templates: Informer<MachineTemplate>;
  namespaces: Informer<KubeObject>;
  jobs: Informer<builtin.Job>;
  pods: Informer<builtin.Pod>;
  /** That a pod could not be created, or its volumes mounted, shows only in Events. */
  createFailures: Informer<builtin.CoreEvent>;
  mountFailures: Informer<builtin.CoreEvent>;
  runLeases: Informer<builtin.Lease>;
  locks: Informer<builtin.Lease>;
  stateSecrets: Informer<KubeObject>;
  /** CAPTF's other Secrets: inputs, backups, staging, the Jobs' own, and, except in a shard, credential mirrors. */
  ownSecrets: Informer<KubeObject>;
  /** The cache that has the Secrets of no shard: the mirrors, and those of the Go provider. */
  sharedSecrets: Informer<KubeObject>;
  runnerRoles: Informer<KubeObject>;
  bootstrapSecrets: Informer<KubeObject>;
  variableSecrets: Informer<KubeObject>;
  variableConfigMaps: Informer<KubeObject>;
  optedInAccounts: Informer<KubeObject>;
}

/** An object's key in the work queue, and in the index `key` of everything that is made for it. */
export function workKey({ namespace, suffix }: Pick<WorkspaceRef, "namespace" | "suffix">): string {
  return `${namespace}/${suffix}`;
}

/** The stock backend does not set CAPTF's labels, so what it can create is known by its name. */
const BACKEND_NAME = /^(?:lock-)?tfstate-default-([0-9a-f]{16}-[a-z]+)(?:-part-\d+)?$/;

export function workKeyOf({ metadata: { name, namespace, labels } }: KubeObject): string | undefined {
  const suffix = BACKEND_NAME.exec(name)?.[1] ?? labels?.[LABEL.suffix];
  return suffix && namespace && workKey({ namespace, suffix });
}

/** The value of an index that groups by namespace and label. */
export function indexKey(namespace: string | undefined, name: string | undefined): string | undefined {
  return name ? `${namespace}/${labelValue(name)}` : undefined;
}

export const clusterOf = ({ metadata }: KubeObject): string | undefined =>
  indexKey(metadata.namespace, metadata.labels?.[LABEL.clusterName]);

/** Whether this manager holds an object of the cluster that runs a module. */
export function holdsObjectOf({ kinds }: Caches, namespace: string, cluster: string): boolean {
  return kinds.some(({ objects }) => objects.count("cluster", indexKey(namespace, cluster) ?? "") > 0);
}

export function namedIdentities({ spec }: TerraformObject<{ defaults: MemberDefaults }>): string[] {
  return [spec.identityRef, spec.defaults?.identityRef].flatMap((ref) => (ref ? labelValue(ref.name) : []));
}

/** Where objects name an identity, or have it on record. Either argument may be a star. */
export function identityUses(
  { kinds, ownSecrets }: Caches,
  namespace: string,
  identity: string,
): [namespace: string, identity: string][] {
  const informers = [...kinds.map(({ objects }) => objects), ownSecrets];
  const found = new Set(informers.flatMap((informer) => informer.indexed("identity", `${namespace}/${identity}`)));
  return [...found].map((use) => use.split("/") as [string, string]);
}

export function isMirror({ metadata }: KubeObject): boolean {
  return metadata.name.startsWith(mirrorName(""));
}

export function closesGate(lease: KubeObject | undefined): boolean {
  return lease !== undefined && isExclusive(lease.metadata.labels?.[LABEL.op] as Operation);
}

/** The cluster whose gate a run Lease closes, if it is one of a machine or pool. */
export function gateOf(lease: KubeObject): string | undefined {
  const closes = findAdapter(lease.metadata.labels?.[LABEL.ownerKind])?.member !== false && closesGate(lease);
  return closes ? clusterOf(lease) : undefined;
}

export function createCaches(
  kube: Kube,
  adapters: KindAdapter[],
  namespace: string | undefined,
  shard?: string,
): Caches {
  const inform = <T extends KubeObject>(resource: Resource<T>, options: InformerOptions<T>): Informer<T> =>
    new Informer(kube, resource, { namespace, ...options });
  const metadata = (
    resource: Resource<KubeObject>,
    labelSelector: string,
    options: InformerOptions<KubeObject>,
  ): Informer<KubeObject> => inform(resource, { labelSelector, metadataOnly: true, trim: metadataOnly, ...options });
  const events = (kind: string, reason: string): Informer<builtin.CoreEvent> =>
    inform(builtin.coreEvents, {
      fieldSelector: `reason=${reason},involvedObject.kind=${kind}`,
      // To find these the server would read every Event, which with a fleet outlasts any timeout. They recur anyway.
      changesOnly: true,
      trim: trimEvent,
      indexes: { about: ({ metadata, involvedObject }) => [indexKey(metadata.namespace, involvedObject.name)] },
    });
  const managed = `${LABEL.managed}=true`;
  const key = (object: KubeObject): (string | undefined)[] => [workKeyOf(object)];
  const identityLabel = ({ metadata }: KubeObject): string | undefined => metadata.labels?.[LABEL.identity];
  const clusterCache = inform(clusters, {
    trim: trimCapi,
    indexes: { namespace: ({ metadata }) => [metadata.namespace] },
  });
  const filtered = shard && `${LABEL.watchFilter}=${shard}`;
  const inShard = (selector: string): string => (shard ? `${selector},${LABEL.shard}=${shard}` : selector);
  const unlabelled = (resource: Resource<KubeObject>, selector: string): Informer<KubeObject> =>
    metadata(resource, `${selector},!${LABEL.shard}`, { trim: identityAndLabel(LABEL.suffix), indexes: { key } });
  const mirror = (secret: KubeObject): (string | undefined)[] => [isMirror(secret) ? identityLabel(secret) : undefined];
  const ownSecrets = metadata(builtin.secrets, inShard(`${managed},!tfstate`), {
    indexes: {
      key,
      mirror,
      identity: (secret) => [isMirror(secret) ? undefined : indexKey(secret.metadata.namespace, identityLabel(secret))],
    },
  });
  return {
    ...(shard && {
      shard: {
        name: shard,
        unlabelled: [
          unlabelled(builtin.secrets, `${managed},!tfstate,${LABEL.suffix}`),
          unlabelled(builtin.secrets, "tfstate=true,tfstateSecretSuffix"),
          unlabelled(builtin.leases, "tfstate=true,tfstateSecretSuffix"),
        ],
      },
    }),
    clusters: clusterCache,
    kinds: adapters.map((adapter) => ({
      adapter,
      owners:
        adapter.owner === clusters ? clusterCache : inform(adapter.owner, { labelSelector: filtered, trim: trimCapi }),
      objects: inform(adapter.resource, {
        labelSelector: filtered,
        trim: trimTerraformObject,
        indexes: {
          key: ({ metadata }) => [workKey(workspaceRef(adapter, metadata))],
          namespace: ({ metadata }) => [metadata.namespace],
          cluster: (object) => [clusterOf(object)],
          ownedElsewhere: (object) => [reportsOtherOwner(object) ? clusterOf(object) : undefined],
          failedPolicy: (object) => failedRules(object).map(({ policy }) => policy),
          identity: (object) => namedIdentities(object).map((name) => indexKey(object.metadata.namespace, name)),
        },
      }),
    })),
    identities: inform(identities, {
      namespace: undefined,
      indexes: { label: ({ metadata }) => [labelValue(metadata.name)] },
    }),
    policies: inform(terraformPolicies, { namespace: undefined, trim: withoutLastApplied }),
    stores: inform(stateStores, { namespace: undefined, trim: withoutLastApplied }),
    templates: inform(machineTemplates, { trim: withoutLastApplied }),
    namespaces: metadata(builtin.namespaces, "", {
      namespace: undefined,
      fieldSelector: namespace && `metadata.name=${namespace}`,
    }),
    jobs: inform(builtin.jobs, {
      labelSelector: inShard(managed),
      trim: trimJob,
      indexes: { key, active: (job) => [jobEnd(job) ? undefined : (workKeyOf(job) ?? "")] },
    }),
    pods: inform(builtin.pods, {
      labelSelector: inShard(managed),
      trim: trimPod,
      indexes: {
        active: (pod) => [podEnded(pod) ? undefined : workKeyOf(pod)],
        job: ({ metadata }) => [indexKey(metadata.namespace, metadata.labels?.[LABEL.jobName])],
      },
    }),
    createFailures: events("Job", "FailedCreate"),
    mountFailures: events("Pod", "FailedMount"),
    runLeases: inform(builtin.leases, {
      labelSelector: `${managed},!tfstate`,
      indexes: { key, gate: (lease) => [gateOf(lease)] },
    }),
    locks: inform(builtin.leases, { labelSelector: inShard("tfstate=true"), indexes: { key } }),
    stateSecrets: metadata(builtin.secrets, inShard("tfstate=true"), {
      trim: identityAndLabel(LABEL.shard),
      indexes: { key },
    }),
    ownSecrets,
    sharedSecrets: shard
      ? metadata(builtin.secrets, `${managed},!tfstate,!${LABEL.suffix},!${LABEL.shard}`, { indexes: { mirror } })
      : ownSecrets,
    runnerRoles: metadata(builtin.rbacRoles, inShard(managed), { indexes: { key } }),
    bootstrapSecrets: metadata(builtin.secrets, `${LABEL.clusterName},!${LABEL.managed}`, { trim: identityOnly }),
    variableSecrets: metadata(builtin.secrets, `${LABEL.variables}=true`, { trim: identityOnly }),
    variableConfigMaps: metadata(builtin.configMaps, `${LABEL.variables}=true`, { trim: identityOnly }),
    optedInAccounts: metadata(builtin.serviceAccounts, `${LABEL.runner}=true`, { trim: identityOnly }),
  };
}

export function allInformers({ kinds, shard, ...others }: Caches): Informer<KubeObject>[] {
  const all = [
    ...kinds.flatMap(({ objects, owners }) => [objects, owners]),
    ...Object.values(others),
    ...(shard?.unlabelled ?? []),
  ];
  return [...new Set(all)] as unknown as Informer<KubeObject>[];
}

export function findObject({ kinds }: Caches, key: string): AdaptedObject | undefined {
  for (const { adapter, objects } of kinds) for (const object of objects.by("key", key)) return { adapter, object };
  return undefined;
}

/** The cache of a kind that runs a module, or of its owner. */
export function informerOf<T extends KubeObject>({ kinds }: Caches, resource: Resource<T>): Informer<T> {
  for (const { objects, owners } of kinds)
    for (const informer of [objects, owners])
      if (informer.resource === resource) return informer as unknown as Informer<T>;
  throw new Error(`the kind ${resource.kind} is not served`);
}

/** Whether the object's inputs are still in the Go provider's Secrets. */
export function hasGoInputs({ sharedSecrets }: Caches, ref: WorkspaceRef): boolean {
  return GO_INPUTS.flatMap((which) => goInputsNames(ref, which)).some((name) => {
    const secret = sharedSecrets.get({ namespace: ref.namespace, name });
    return secret !== undefined && isGoResourceOf(ref, secret.metadata);
  });
}
