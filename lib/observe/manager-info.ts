import { z } from "zod";
import { LABEL } from "../api/keys.ts";
import { jobPolicy } from "../api/schemas/jobs.ts";
import { passesFilter } from "../controllers/manager.ts";
import { canonical, fingerprint, parseOrUndefined } from "../encoding/json.ts";
import { MANAGER_ACCOUNT } from "../install/manager-rbac.ts";
import { leases, type Meta } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";

const CARD = "captf.io/manager-card";

/** What `ctl` must know of a manager to decide as it does, and to check on it. */
const card = z.object({
  version: z.string(),
  user: z.string().optional(),
  scope: z.object({ namespace: z.string().optional(), watchFilter: z.string().optional() }),
  /** The name of its leader's Lease, which is in the card's own namespace. */
  leaderLease: z.string().optional(),
  settings: z.object({
    retryBaseDelay: z.number(),
    driftInterval: z.number(),
    holdFirstApply: z.boolean(),
    jobDefaults: jobPolicy.optional(),
    stateBackups: z.number(),
    clusterOperationGate: z.boolean(),
    runnerImage: z.string(),
    runnerEvents: z.boolean(),
  }),
});

export type Card = z.infer<typeof card>;

/** Leaves the card on a Lease that nobody holds, one for each scope. A restart with the same flags writes nothing. */
export async function publishCard(kube: Kube, namespace: string, content: Card): Promise<void> {
  const key = { namespace, name: `captf-card-${fingerprint(content.scope)}` };
  const text = canonical(content);
  if ((await kube.get(leases, key))?.metadata.annotations?.[CARD] === text) return;
  await kube.apply(leases, { metadata: { ...key, labels: { [LABEL.card]: "true" }, annotations: { [CARD]: text } } });
}

/** The cards that the caller may read. Someone who may not look everywhere may still see the usual namespace. */
export async function readCards(kube: Kube): Promise<(Card & { home: string; name: string })[]> {
  const labelSelector = `${LABEL.card}=true`;
  const { items } =
    (await kube.list(leases, { labelSelector }).catch(ignoring(403))) ??
    (await kube.list(leases, { labelSelector, namespace: MANAGER_ACCOUNT.namespace }));
  return items.flatMap(({ metadata: { name, namespace = "", annotations } }) => {
    const { data } = card.safeParse(parseOrUndefined(annotations?.[CARD]));
    return data ? [{ ...data, name, home: namespace }] : [];
  });
}

export function serves({ scope }: Card, metadata: Meta): boolean {
  return (!scope.namespace || scope.namespace === metadata.namespace) && passesFilter(scope, metadata);
}
