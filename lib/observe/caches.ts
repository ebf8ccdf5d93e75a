import type { Operation } from "../api/contract.ts";
import { LABEL } from "../api/keys.ts";
import {
  type Identity,
  identities,
  type MachineTemplate,
  machineTemplates,
  WORKLOADS,
  type Workload,
} from "../api/kinds.ts";
import type { Role } from "../kinds/adapter.ts";
import type { Cluster, Member } from "../kinds/capi.ts";
import * as builtin from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { Informer, type InformerOptions } from "../kube/informer.ts";
import { isExclusive } from "../workspace/decide/preconditions.ts";
import { labelValue, mirrorName, type Ref, refOf } from "../workspace/resources/names.ts";
import {
  identityOnly,
  metadataOnly,
  trimCapi,
  trimEvent,
  trimJob,
  trimPod,
  trimWorkload,
  withoutLastApplied,
} from "./trim.ts";

type Stored = builtin.Stored;

export interface RoleCaches {
  role: Role;
  objects: Informer<Workload>;
  owners: Informer<Cluster & Member>;
}

export interface Caches {
  roles: RoleCaches[];
  identities: Informer<Identity>;
  templates: Informer<MachineTemplate>;
  namespaces: Informer<Stored>;
  jobs: Informer<builtin.Job>;
  pods: Informer<builtin.Pod>;
  /** That a pod could not be created, or its volumes mounted, shows only in Events. */
  createFailures: Informer<builtin.CoreEvent>;
  mountFailures: Informer<builtin.CoreEvent>;
  runLeases: Informer<builtin.Lease>;
  locks: Informer<builtin.Lease>;
  stateSecrets: Informer<Stored>;
  /** CAPTF's other Secrets: inputs, backups, staging, the Jobs' own, and credential mirrors. */
  ownSecrets: Informer<Stored>;
  runnerRoles: Informer<Stored>;
  bootstrapSecrets: Informer<Stored>;
  variableSecrets: Informer<Stored>;
  variableConfigMaps: Informer<Stored>;
  optedInAccounts: Informer<Stored>;
}

/** An object's key in the work queue, and in the index `key` of everything that is made for it. */
export function workKey({ namespace, suffix }: Pick<Ref, "namespace" | "suffix">): string {
  return `${namespace}/${suffix}`;
}

/** The stock backend does not set CAPTF's labels, so what it can create is known by its name. */
const BACKEND_NAME = /^(?:lock-)?tfstate-default-([0-9a-f]{16}-[a-z]+)(?:-part-\d+)?$/;

export function workKeyOf({ metadata: { name, namespace, labels } }: Stored): string | undefined {
  const suffix = BACKEND_NAME.exec(name)?.[1] ?? labels?.[LABEL.suffix];
  return suffix && namespace && workKey({ namespace, suffix });
}

/** The value of an index that groups by namespace and label. */
export function within(namespace: string | undefined, name: string | undefined): string | undefined {
  return name ? `${namespace}/${labelValue(name)}` : undefined;
}

export function namedIdentities({ spec }: Workload): string[] {
  return [spec.identityRef, spec.defaults?.identityRef].flatMap((ref) => (ref ? labelValue(ref.name) : []));
}

export function isMirror({ metadata }: Stored): boolean {
  return metadata.name.startsWith(mirrorName(""));
}

export function closesGate(lease: Stored | undefined): boolean {
  return lease !== undefined && isExclusive(lease.metadata.labels?.[LABEL.op] as Operation);
}

/** The cluster whose gate a run Lease closes, if it is one of a machine or pool. */
export function gateOf(lease: Stored): string | undefined {
  const { namespace, labels = {} } = lease.metadata;
  const closes = labels[LABEL.ownerKind] !== "TerraformCluster" && closesGate(lease);
  return closes ? within(namespace, labels[LABEL.clusterName]) : undefined;
}

export function createCaches(kube: Kube, roles: Role[], namespace: string | undefined): Caches {
  const inform = <T extends Stored>(resource: builtin.Resource<T>, options: InformerOptions<T>): Informer<T> =>
    new Informer(kube, resource, { namespace, ...options });
  const metadata = (
    resource: builtin.Resource<Stored>,
    labelSelector: string,
    options: InformerOptions<Stored>,
  ): Informer<Stored> => inform(resource, { labelSelector, metadataOnly: true, trim: metadataOnly, ...options });
  const events = (kind: string, reason: string): Informer<builtin.CoreEvent> =>
    inform(builtin.coreEvents, {
      fieldSelector: `reason=${reason},involvedObject.kind=${kind}`,
      // To find these the server would read every Event, which with a fleet outlasts any timeout. They recur anyway.
      changesOnly: true,
      trim: trimEvent,
      indexes: { about: ({ metadata, involvedObject }) => [within(metadata.namespace, involvedObject.name)] },
    });
  const managed = `${LABEL.managed}=true`;
  const key = (object: Stored): (string | undefined)[] => [workKeyOf(object)];
  const identityLabel = ({ metadata }: Stored): string | undefined => metadata.labels?.[LABEL.identity];
  return {
    roles: roles.map((role) => ({
      role,
      owners: inform(role.owner, { trim: trimCapi }),
      objects: inform(WORKLOADS[role.kind].resource, {
        trim: trimWorkload,
        indexes: {
          key: ({ metadata }) => [workKey(refOf(role.kind, metadata))],
          namespace: ({ metadata }) => [metadata.namespace],
          cluster: ({ metadata }) => [within(metadata.namespace, metadata.labels?.[LABEL.clusterName])],
          identity: (object) => namedIdentities(object).map((name) => within(object.metadata.namespace, name)),
        },
      }),
    })),
    identities: inform(identities, {
      namespace: undefined,
      indexes: { label: ({ metadata }) => [labelValue(metadata.name)] },
    }),
    templates: inform(machineTemplates, { trim: withoutLastApplied }),
    namespaces: metadata(builtin.namespaces, "", {
      namespace: undefined,
      fieldSelector: namespace && `metadata.name=${namespace}`,
    }),
    jobs: inform(builtin.jobs, { labelSelector: managed, trim: trimJob, indexes: { key } }),
    pods: inform(builtin.pods, { labelSelector: managed, trim: trimPod, indexes: { key } }),
    createFailures: events("Job", "FailedCreate"),
    mountFailures: events("Pod", "FailedMount"),
    runLeases: inform(builtin.leases, {
      labelSelector: `${managed},!tfstate`,
      indexes: { key, gate: (lease) => [gateOf(lease)] },
    }),
    locks: inform(builtin.leases, { labelSelector: "tfstate=true", indexes: { key } }),
    stateSecrets: metadata(builtin.secrets, "tfstate=true", { trim: identityOnly, indexes: { key } }),
    ownSecrets: metadata(builtin.secrets, `${managed},!tfstate`, {
      indexes: {
        key,
        mirror: (secret) => [isMirror(secret) ? identityLabel(secret) : undefined],
        identity: (secret) => [isMirror(secret) ? undefined : within(secret.metadata.namespace, identityLabel(secret))],
      },
    }),
    runnerRoles: metadata(builtin.rbacRoles, managed, { indexes: { key } }),
    bootstrapSecrets: metadata(builtin.secrets, `${LABEL.clusterName},!${LABEL.managed}`, { trim: identityOnly }),
    variableSecrets: metadata(builtin.secrets, `${LABEL.variables}=true`, { trim: identityOnly }),
    variableConfigMaps: metadata(builtin.configMaps, `${LABEL.variables}=true`, { trim: identityOnly }),
    optedInAccounts: metadata(builtin.serviceAccounts, `${LABEL.runner}=true`, { trim: identityOnly }),
  };
}

export function allInformers({ roles, ...others }: Caches): Informer<Stored>[] {
  return [
    ...roles.flatMap(({ objects, owners }) => [objects, owners]),
    ...Object.values(others),
  ] as unknown as Informer<Stored>[];
}

export function findObject({ roles }: Caches, key: string): { role: Role; object: Workload } | undefined {
  for (const { role, objects } of roles) for (const object of objects.by("key", key)) return { role, object };
  return undefined;
}

export function cachesOf({ roles }: Caches, kind: Role["kind"]): RoleCaches {
  const found = roles.find(({ role }) => role.kind === kind);
  if (!found) throw new Error(`the kind ${kind} is not served`);
  return found;
}
