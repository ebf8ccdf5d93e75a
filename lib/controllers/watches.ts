import { ANNOTATION, LABEL } from "../api/keys.ts";
import type { Identity, TerraformObject } from "../api/kinds.ts";
import type { TerraformCluster } from "../api/schemas/cluster.ts";
import type { TerraformControlPlane } from "../api/schemas/control-plane.ts";
import { jsonEqual } from "../encoding/json.ts";
import type { Informer } from "../kube/informer.ts";
import type { WorkQueue } from "../kube/queue.ts";
import { type KubeObject, keyOf } from "../kube/resource.ts";
import { allInformers, identityUses, isMirror, namedIdentities, workKey, workKeyOf } from "../observe/caches.ts";
import { failedRules } from "../workspace/policy/verdicts.ts";
import { inputsName, labelValue, workspaceRef } from "../workspace/resources/names.ts";
import type { Manager } from "./manager.ts";
import type { Queues } from "./queues.ts";

/** Calls `take` with the object before and after each change. */
function onBoth<T extends KubeObject>(
  informer: Informer<T>,
  take: (object: T) => void,
  matters?: (object: T) => unknown,
): void {
  informer.onChange((before, after) => {
    if (before && after && matters && jsonEqual(matters(before), matters(after))) return;
    for (const object of [before, after]) if (object) take(object);
  });
}

const unversioned = ({ metadata, ...rest }: KubeObject): unknown => ({
  ...rest,
  metadata: { ...metadata, resourceVersion: undefined },
});

/** What a cluster's members read of it and of its control plane. The rest of its status changes often. */
const readByMembers = ({ metadata, spec, status }: TerraformCluster & TerraformControlPlane): unknown => [
  status?.failureDomains,
  status?.version,
  spec,
  metadata.labels,
  metadata.deletionTimestamp,
  metadata.annotations?.[ANNOTATION.managedBy],
  metadata.annotations?.[ANNOTATION.protect],
];

function wakeObjects({ caches, dependencies }: Manager, queue: WorkQueue): void {
  const filters = new Map<unknown, unknown>([
    ...caches.kinds.flatMap(({ objects, owners }): [unknown, unknown][] => [
      [objects, readByMembers],
      [owners, unversioned],
    ]),
    [caches.jobs, unversioned],
    [caches.pods, unversioned],
    [caches.identities, ({ spec, status }: Identity) => [spec, status?.conditions]],
    [caches.namespaces, ({ metadata }: KubeObject) => metadata.labels],
  ]);
  const onFiltered = (informer: Informer<KubeObject>, take: (object: KubeObject) => void): void =>
    onBoth(informer, take, filters.get(informer) as Parameters<typeof onBoth>[2]);
  for (const informer of allInformers(caches)) {
    onFiltered(informer, (object) => {
      for (const key of dependencies.dependentsOf(informer, object)) queue.add(key);
    });
  }
  for (const { adapter, objects } of caches.kinds)
    onBoth(objects, ({ metadata }) => queue.add(workKey(workspaceRef(adapter, metadata))));
  const { jobs, pods, runLeases, locks, stateSecrets, ownSecrets, runnerRoles } = caches;
  const ownedByObjects = [
    jobs,
    pods,
    runLeases,
    locks,
    stateSecrets,
    ownSecrets,
    runnerRoles,
    ...(caches.shard?.unlabelled ?? []),
  ];
  for (const informer of ownedByObjects as Informer<KubeObject>[]) {
    onFiltered(informer, (owned) => {
      const key = workKeyOf(owned);
      if (key) queue.add(key);
    });
  }
}

function wakeIdentities({ caches }: Manager, queue: WorkQueue): void {
  const usersOf = (namespace: string | undefined, identity: string): number =>
    caches.kinds.reduce((sum, { objects }) => sum + objects.count("identity", `${namespace}/${identity}`), 0);
  const noOtherUser = (secret: KubeObject | undefined): void => {
    const { namespace, labels } = secret?.metadata ?? {};
    const identity = labels?.[LABEL.identity];
    if (identity && usersOf(namespace, identity) === 0) queue.add(identity);
  };
  onBoth(caches.identities, ({ metadata }) => queue.add(labelValue(metadata.name)));
  for (const { adapter, objects } of caches.kinds) {
    const wake = (object: TerraformObject): void => {
      const { namespace } = object.metadata;
      // Only a namespace's first and last user change anything, and a fleet has thousands in between.
      for (const identity of namedIdentities(object))
        if (identity && usersOf(namespace, identity) <= 1) queue.add(identity);
      noOtherUser(caches.ownSecrets.get({ namespace, name: inputsName(workspaceRef(adapter, object.metadata)) }));
    };
    onBoth(objects, wake, namedIdentities);
  }
  onBoth(caches.sharedSecrets, (secret) => {
    if (isMirror(secret)) queue.add(secret.metadata.labels?.[LABEL.identity] ?? "");
  });
  onBoth(caches.ownSecrets, (secret) => {
    if (!isMirror(secret)) noOtherUser(secret);
  });
  const wakeUsed = ({ metadata }: KubeObject): void => {
    for (const [, identity] of identityUses(caches, metadata.name, "*")) queue.add(identity);
  };
  onBoth(caches.namespaces, wakeUsed, ({ metadata }) => metadata.labels);
}

/** A policy may cover any object, and its status tells of those whose plans a rule has failed on. */
function watchPolicies({ caches }: Manager, queues: Queues): void {
  const wakeAll = (): void => {
    for (const { objects } of caches.kinds) for (const key of objects.indexed("key")) queues.objects.add(key);
  };
  onBoth(caches.policies, wakeAll, ({ spec }) => spec);
  onBoth(caches.policies, ({ metadata }) => queues.policies.add(metadata.name));
  const wakeFailed = (object: TerraformObject): void => {
    for (const { policy } of failedRules(object)) queues.policies.add(policy);
  };
  for (const { objects } of caches.kinds) onBoth(objects, wakeFailed, failedRules);
}

/** Turns changes in the caches into work. Nothing is polled that a watch can tell. */
export function setUpWatches(manager: Manager, queues: Queues): void {
  const { caches } = manager;
  wakeObjects(manager, queues.objects);
  if (manager.schemas) manager.schemas.onRead = (key) => queues.objects.add(key);
  wakeIdentities(manager, queues.identities);
  watchPolicies(manager, queues);
  onBoth(
    caches.templates,
    ({ metadata }) => queues.templates.add(keyOf(metadata)),
    ({ metadata, spec, status }) => [metadata.uid, metadata.labels, spec.capacity, !status],
  );
  onBoth(caches.namespaces, ({ metadata }) => queues.namespaces.add(metadata.name));
  for (const { objects } of caches.kinds)
    onBoth(
      objects,
      ({ metadata }) => queues.namespaces.add(metadata.namespace),
      () => null,
    );
}
