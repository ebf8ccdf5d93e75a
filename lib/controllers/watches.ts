import type { Operation } from "../api/contract.ts";
import { ANNOTATION, LABEL } from "../api/keys.ts";
import type { Workload } from "../api/kinds.ts";
import { same } from "../encoding/json.ts";
import type { Stored } from "../kube/builtin.ts";
import type { Informer } from "../kube/informer.ts";
import type { WorkQueue } from "../kube/queue.ts";
import { keyOf } from "../kube/resource.ts";
import { allInformers, isMirror, namedIdentities, workKey, workKeyOf } from "../observe/caches.ts";
import { inputsName, labelValue, refOf } from "../workspace/resources/names.ts";
import { jobEnd } from "../workspace/run/outcome.ts";
import type { Manager } from "./manager.ts";
import type { Queues } from "./queues.ts";

/** Calls `take` with the object before and after each change. */
function onBoth<T extends Stored>(
  informer: Informer<T>,
  take: (object: T) => void,
  matters?: (object: T) => unknown,
): void {
  informer.onChange((before, after) => {
    if (before && after && matters && same(matters(before), matters(after))) return;
    for (const object of [before, after]) if (object) take(object);
  });
}

const unversioned = ({ metadata, ...rest }: Stored): unknown => ({
  ...rest,
  metadata: { ...metadata, resourceVersion: undefined },
});

/** What a cluster's members read of it. The rest of its status changes often. */
const handedDown = ({ metadata, spec, status }: Workload): unknown => [
  status?.failureDomains,
  spec,
  metadata.labels,
  metadata.deletionTimestamp,
  metadata.annotations?.[ANNOTATION.managedBy],
  metadata.annotations?.[ANNOTATION.protect],
];

function wakeObjects({ caches, interests }: Manager, queue: WorkQueue): void {
  const filters = new Map<unknown, unknown>([
    ...caches.roles.flatMap(({ objects, owners }): [unknown, unknown][] => [
      [objects, handedDown],
      [owners, unversioned],
    ]),
    [
      caches.identities,
      ({ spec, status }: { spec?: unknown; status?: { conditions?: unknown } }) => [spec, status?.conditions],
    ],
    [caches.namespaces, ({ metadata }: Stored) => metadata.labels],
  ]);
  for (const informer of allInformers(caches)) {
    const wakeReaders = (object: Stored): void => {
      for (const key of interests.concerned(informer, object)) queue.add(key);
    };
    onBoth(informer, wakeReaders, filters.get(informer) as Parameters<typeof onBoth>[2]);
  }
  for (const { role, objects } of caches.roles)
    onBoth(objects, ({ metadata }) => queue.add(workKey(refOf(role.kind, metadata))));
  const { jobs, pods, runLeases, locks, stateSecrets, ownSecrets, runnerRoles } = caches;
  for (const informer of [jobs, pods, runLeases, locks, stateSecrets, ownSecrets, runnerRoles] as Informer<Stored>[]) {
    onBoth(informer, (owned) => {
      const key = workKeyOf(owned);
      if (key) queue.add(key);
    });
  }
}

function wakeIdentities({ caches }: Manager, queue: WorkQueue): void {
  // Only a namespace's first and last user change anything, and a fleet has thousands in between.
  const wakeAtEdge = (namespace: string | undefined, identity: string | undefined): void => {
    const users = caches.roles.reduce(
      (sum, { objects }) => sum + objects.count("identity", `${namespace}/${identity}`),
      0,
    );
    if (identity && users <= 1) queue.add(identity);
  };
  const noOtherUser = (secret: Stored | undefined): void => {
    const { namespace, labels } = secret?.metadata ?? {};
    const identity = labels?.[LABEL.identity];
    if (identity && !caches.roles.some(({ objects }) => objects.count("identity", `${namespace}/${identity}`) > 0))
      queue.add(identity);
  };
  onBoth(caches.identities, ({ metadata }) => queue.add(labelValue(metadata.name)));
  for (const { role, objects } of caches.roles) {
    const wake = (object: Workload): void => {
      const { namespace } = object.metadata;
      for (const identity of namedIdentities(object)) wakeAtEdge(namespace, identity);
      noOtherUser(caches.ownSecrets.get({ namespace, name: inputsName(refOf(role.kind, object.metadata)) }));
    };
    onBoth(objects, wake, namedIdentities);
  }
  onBoth(caches.ownSecrets, (secret) => {
    if (isMirror(secret)) queue.add(secret.metadata.labels?.[LABEL.identity] ?? "");
    else noOtherUser(secret);
  });
  const wakeAll = (): void => {
    for (const { metadata } of caches.identities.values()) queue.add(labelValue(metadata.name));
  };
  onBoth(caches.namespaces, wakeAll, ({ metadata }) => metadata.labels);
}

/** Turns changes in the caches into work. Nothing is polled that a watch can tell. */
export function wire(manager: Manager, queues: Queues): void {
  const { caches } = manager;
  wakeObjects(manager, queues.objects);
  wakeIdentities(manager, queues.identities);
  onBoth(
    caches.templates,
    ({ metadata }) => queues.templates.add(keyOf(metadata)),
    ({ metadata, status }) => [metadata.uid, metadata.labels, !status],
  );
  caches.jobs.onChange((before, after) => {
    const { metadata } = (after ?? before) as Stored;
    if (after && !jobEnd(after)) manager.slots.occupy(keyOf(metadata), metadata.labels?.[LABEL.op] as Operation);
    else manager.slots.leave(keyOf(metadata));
  });
  onBoth(caches.namespaces, ({ metadata }) => queues.namespaces.add(metadata.name));
  for (const { objects } of caches.roles)
    onBoth(
      objects,
      ({ metadata }) => queues.namespaces.add(metadata.namespace),
      () => null,
    );
}
