import { LABEL } from "../api/keys.ts";
import { type Family, ownerReference, pointsBack, referredName } from "../kinds/owners.ts";
import type { InputsRecord } from "../workspace/record/format.ts";
import { cachesOf, within } from "./caches.ts";
import { readOrConfirm, type View } from "./context.ts";

export async function observeFamily(view: View, record: InputsRecord): Promise<Family> {
  const { manager, role, object } = view;
  const { namespace } = view.ref;
  const top = cachesOf(manager.caches, "TerraformCluster");
  const ownerName = ownerReference(object.metadata, role.owner.kind)?.name;
  const owner = await readOrConfirm(view, cachesOf(manager.caches, role.kind).owners, { namespace, name: ownerName });
  const clusterName =
    (role.member ? owner?.spec?.clusterName : ownerName) ??
    record.family.cluster ??
    object.metadata.labels?.[LABEL.clusterName];
  if (!role.member && ownerName) return { clusterName, owner, cluster: owner };
  const cluster = await readOrConfirm(view, top.owners, { namespace, name: clusterName });
  if (!role.member) return { clusterName, cluster };
  const infraName = cluster ? referredName(cluster.spec?.infrastructureRef, top.role.kind) : record.family.infraCluster;
  return {
    clusterName,
    owner,
    cluster,
    infraCluster: await readOrConfirm(view, top.objects, { namespace, name: infraName }),
  };
}

export function countDependents({ manager, read, role, object, ref }: View, { cluster, clusterName }: Family): number {
  // The machines of a Cluster that names another TerraformCluster are not this one's.
  if (role.member || !object.metadata.deletionTimestamp || (cluster && !pointsBack(cluster, role, object))) return 0;
  const members = manager.caches.roles.filter((caches) => caches.role.member);
  return members.reduce(
    (sum, { objects }) => sum + read.count(objects, "cluster", within(ref.namespace, clusterName)),
    0,
  );
}
