import { ANNOTATION, LABEL } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import type { TerraformControlPlane } from "../../api/schemas/control-plane.ts";
import { controlPlaneKind } from "../../api/schemas/control-plane.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { timestamp } from "../../encoding/text.ts";
import { CAPI_API, machineSpecOf } from "../../kinds/capi.ts";
import { controlPlaneAdapter } from "../../kinds/control-plane.ts";
import { adapterOf } from "../../kinds/index.ts";
import { ownedName, referredName } from "../../kinds/owners.ts";
import type { Kube } from "../../kube/client.ts";
import { servedResources } from "../../kube/discovery.ts";
import { Informer } from "../../kube/informer.ts";
import type { KubeObject, ObjectMeta } from "../../kube/resource.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import { runController } from "../controller.ts";
import { CAPI_KINDS, type CapiKind, type CapiObject } from "./kinds.ts";

interface Served extends CapiKind {
  owners: Informer<CapiObject>;
  objects: Informer<TerraformObject>;
}

const HOOKS = [
  ["pre-drain.delete.hook.machine.cluster.x-k8s.io", "WaitingForPreDrainHook"],
  ["pre-terminate.delete.hook.machine.cluster.x-k8s.io", "WaitingForPreTerminateHook"],
] as const;

const scoped = ({ namespace }: ObjectMeta, name = ""): string => `${namespace}/${name}`;

function differs(current: object | undefined, wanted: object): boolean {
  return Object.entries(wanted).some(
    ([key, value]) => value !== undefined && !jsonEqual(Reflect.get(current ?? {}, key), value),
  );
}

/** Does the part of Cluster API's work that an infrastructure provider depends on. */
class StandIn {
  readonly served: Served[];
  readonly controlPlanes: Informer<TerraformControlPlane>;

  constructor(
    private readonly kube: Kube,
    kinds: CapiKind[],
  ) {
    this.controlPlanes = new Informer(kube, controlPlaneKind.resource);
    this.served = kinds.map((kind) => ({
      ...kind,
      objects: new Informer(kube, adapterOf(kind.infrastructure).resource),
      owners: new Informer(kube, kind.resource, {
        indexes: {
          cluster: ({ metadata, spec }) => [spec?.clusterName && scoped(metadata, spec.clusterName)],
          refers: (owner) =>
            [machineSpecOf(owner).infrastructureRef, owner.spec?.controlPlaneRef].map(
              (ref) => ref && scoped(owner.metadata, ref.name),
            ),
        },
      }),
    }));
  }

  membersOf({ metadata }: CapiObject): [Served, CapiObject][] {
    return this.served.flatMap((kind) =>
      [...kind.owners.by("cluster", scoped(metadata, metadata.name))].map((member): [Served, CapiObject] => [
        kind,
        member,
      ]),
    );
  }

  async reconcile(key: string): Promise<undefined> {
    const [kindName, namespace, name = ""] = key.split("/");
    const kind = this.served.find(({ resource }) => resource.kind === kindName);
    const owner = kind?.owners.get({ namespace, name });
    if (!kind || !owner) return;
    const [top] = this.served;
    const cluster = kind === top ? owner : top?.owners.get({ namespace, name: owner.spec?.clusterName ?? "" });
    if (
      cluster?.spec?.paused ||
      [ANNOTATION.paused, ANNOTATION.deleteForMove].some((mark) => hasAnnotation(owner, mark))
    )
      return;
    const infraName = referredName(machineSpecOf(owner).infrastructureRef, kind.infrastructure);
    const infra = infraName ? kind.objects.get({ namespace, name: infraName }) : undefined;
    if (owner.metadata.deletionTimestamp)
      await this.tearDown(kind, owner, infraName, kind === top ? this.membersOf(owner) : []);
    else if (cluster) await this.buildUp(kind, owner, cluster, infra);
  }

  private async patch<T extends KubeObject>(
    informer: Informer<T>,
    object: T,
    body: { metadata?: object; spec?: object; status?: object },
  ): Promise<T> {
    const metadata = { ...body.metadata, resourceVersion: object.metadata.resourceVersion };
    return informer.put(
      await this.kube.patch(informer.resource, object.metadata, { ...body, metadata }, body.status && "status"),
    );
  }

  private async own<T extends KubeObject>(
    informer: Informer<T>,
    object: T,
    [kind, owner]: [string, CapiObject],
    clusterName: string,
    controller: boolean,
  ): Promise<T> {
    const { ownerReferences = [], labels } = object.metadata;
    const label = labelValue(clusterName);
    if (ownerReferences.some(({ uid }) => uid === owner.metadata.uid) && labels?.[LABEL.clusterName] === label)
      return object;
    const reference = {
      apiVersion: CAPI_API,
      kind,
      name: owner.metadata.name,
      uid: owner.metadata.uid,
      ...(controller && { controller, blockOwnerDeletion: true }),
    };
    const others = ownerReferences.filter((other) => other.kind !== kind);
    return this.patch(informer, object, {
      metadata: { ownerReferences: [...others, reference], labels: { [LABEL.clusterName]: label } },
    });
  }

  private finalizer({ resource }: Served): string {
    return `${resource.kind.toLowerCase()}.cluster.x-k8s.io`;
  }

  private async buildUp(
    kind: Served,
    found: CapiObject,
    cluster: CapiObject,
    infra: TerraformObject | undefined,
  ): Promise<void> {
    const { owners, objects, resource } = kind;
    const { finalizers = [] } = found.metadata;
    let owner = found;
    if (!finalizers.includes(this.finalizer(kind)))
      owner = await this.patch(owners, owner, { metadata: { finalizers: [...finalizers, this.finalizer(kind)] } });
    if (cluster !== found) owner = await this.own(owners, owner, ["Cluster", cluster], cluster.metadata.name, false);
    else owner = await this.followControlPlane(kind, owner);
    if (!infra) return;
    if (!infra.metadata.deletionTimestamp)
      await this.own(objects, infra, [resource.kind, owner], cluster.metadata.name, true);
    if (!infra.status?.initialization?.provisioned) return;
    const copied = kind.copiedToOwner(infra, owner);
    if (differs(owner.spec, copied.spec)) owner = await this.patch(owners, owner, { spec: copied.spec });
    const status = {
      ...copied.status,
      phase: "Provisioned",
      initialization: { ...owner.status?.initialization, infrastructureProvisioned: true },
    };
    if (differs(owner.status, status)) await this.patch(owners, owner, { status });
  }

  private async followControlPlane({ owners, resource }: Served, found: CapiObject): Promise<CapiObject> {
    const { namespace, name } = found.metadata;
    const controlPlane = this.controlPlanes.get({ namespace, name: ownedName(found, controlPlaneAdapter) ?? "" });
    if (!controlPlane || controlPlane.metadata.deletionTimestamp) return found;
    const { spec, status } = await this.own(this.controlPlanes, controlPlane, [resource.kind, found], name, true);
    const { initialization } = found.status ?? {};
    if (!status?.initialization?.controlPlaneInitialized || initialization?.controlPlaneInitialized) return found;
    const { controlPlaneEndpoint } = found.spec?.controlPlaneEndpoint?.host ? found.spec : spec;
    const cluster = await this.patch(owners, found, { spec: { controlPlaneEndpoint } });
    return this.patch(owners, cluster, {
      status: { initialization: { ...initialization, controlPlaneInitialized: true } },
    });
  }

  private async tearDown(
    kind: Served,
    owner: CapiObject,
    infraName: string | undefined,
    members: [Served, CapiObject][],
  ): Promise<void> {
    const { namespace, annotations = {}, finalizers = [] } = owner.metadata;
    if (!finalizers.includes(this.finalizer(kind))) return;
    const waitFor = async (reason: string): Promise<void> => {
      const conditions = owner.status?.conditions ?? [];
      if (conditions.some((condition) => condition.type === "Deleting" && condition.reason === reason)) return;
      const deleting = {
        type: "Deleting",
        status: "True",
        reason,
        message: "",
        lastTransitionTime: timestamp(Date.now()),
      };
      await this.patch(kind.owners, owner, {
        status: { phase: "Deleting", conditions: [...conditions.filter(({ type }) => type !== "Deleting"), deleting] },
      });
    };
    for (const [{ resource }, { metadata }] of members)
      if (!metadata.deletionTimestamp) await this.kube.delete(resource, metadata);
    if (members.length > 0) return waitFor("WaitingForWorkersDeletion");
    const hook = HOOKS.find(([prefix]) => Object.keys(annotations).some((key) => key.startsWith(prefix)));
    if (hook) return waitFor(hook[1]);
    for (const [{ resource }, name, reason] of [
      [this.controlPlanes, ownedName(owner, controlPlaneAdapter), "WaitingForControlPlaneDeletion"],
      [kind.objects, infraName, "WaitingForInfrastructureDeletion"],
    ] as const) {
      const object = name && (await this.kube.get<TerraformObject>(resource, { namespace, name }));
      if (!object) continue;
      if (!object.metadata.deletionTimestamp) await this.kube.delete(resource, object.metadata);
      return waitFor(reason);
    }
    await this.patch(kind.owners, owner, {
      metadata: { finalizers: finalizers.filter((finalizer) => finalizer !== this.finalizer(kind)) },
    });
  }
}

export async function runCapi(kube: Kube, signal: AbortSignal): Promise<void> {
  const served = await servedResources(kube, CAPI_API);
  const standIn = new StandIn(
    kube,
    CAPI_KINDS.filter(({ resource }) => served.includes(resource.plural)),
  );
  const informers = [standIn.controlPlanes, ...standIn.served.flatMap(({ owners, objects }) => [owners, objects])];
  await runController({ informers, signal, work: (key) => standIn.reconcile(key) }, (queue) => {
    const wake = ({ resource }: Served, { metadata }: CapiObject): void =>
      queue.add(`${resource.kind}/${scoped(metadata, metadata.name)}`);
    for (const kind of standIn.served) {
      kind.owners.onChange((before, after) => {
        const owner = (after ?? before) as CapiObject;
        wake(kind, owner);
        if (!owner.spec?.clusterName) for (const member of standIn.membersOf(owner)) wake(...member);
        else if (!after) queue.add(`Cluster/${scoped(owner.metadata, owner.spec.clusterName)}`);
      });
      for (const objects of [kind.objects, standIn.controlPlanes])
        objects.onChange((before, after) => {
          const { metadata } = (after ?? before) as TerraformObject;
          for (const owner of kind.owners.by("refers", scoped(metadata, metadata.name))) wake(kind, owner);
        });
    }
  });
}
