import { z } from "zod";
import { LABEL, MANAGER_ACCOUNT } from "../api/keys.ts";
import { canonicalJson, fingerprint, parseOrUndefined } from "../encoding/json.ts";
import { leases } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import { managerSettings } from "../workspace/settings.ts";

const INFO_ANNOTATION = "captf.io/manager-card";

/** What `ctl` must know of a manager to decide as it does, and to check on it. */
const managerInfo = z.object({
  version: z.string(),
  user: z.string().optional(),
  scope: z.object({ namespace: z.string().optional(), watchFilter: z.string().optional() }),
  /** The name of its leader's Lease, which is in the same namespace as this. */
  leaderLease: z.string().optional(),
  settings: managerSettings,
});

type ManagerInfo = z.infer<typeof managerInfo>;

/** Stores it on a Lease that nobody holds, one for each scope. A restart with the same flags writes nothing. */
export async function publishManagerInfo(kube: Kube, namespace: string, content: ManagerInfo): Promise<void> {
  const key = { namespace, name: `captf-card-${fingerprint(content.scope)}` };
  const text = canonicalJson(content);
  if ((await kube.get(leases, key))?.metadata.annotations?.[INFO_ANNOTATION] === text) return;
  await kube.apply(leases, {
    metadata: { ...key, labels: { [LABEL.managerInfo]: "true" }, annotations: { [INFO_ANNOTATION]: text } },
  });
}

/** Those that the caller may read. Someone who may not look everywhere may still see the usual namespace. */
export async function readManagerInfos(kube: Kube): Promise<(ManagerInfo & { home: string; name: string })[]> {
  const labelSelector = `${LABEL.managerInfo}=true`;
  const { items } =
    (await kube.list(leases, { labelSelector }).catch(ignoring(403))) ??
    (await kube.list(leases, { labelSelector, namespace: MANAGER_ACCOUNT.namespace }));
  return items.flatMap(({ metadata: { name, namespace = "", annotations } }) => {
    const { data } = managerInfo.safeParse(parseOrUndefined(annotations?.[INFO_ANNOTATION]));
    return data ? [{ ...data, name, home: namespace }] : [];
  });
}

export function managesObject({ scope }: ManagerInfo, metadata: ObjectMeta): boolean {
  return (!scope.namespace || scope.namespace === metadata.namespace) && passesFilter(scope, metadata);
}

export function passesFilter({ watchFilter }: ManagerInfo["scope"], { labels }: Pick<ObjectMeta, "labels">): boolean {
  return !watchFilter || labels?.[LABEL.watchFilter] === watchFilter;
}
