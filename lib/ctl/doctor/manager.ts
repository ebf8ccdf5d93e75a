import { LABEL, MANAGER_ACCOUNT } from "../../api/keys.ts";
import { sleep } from "../../kube/backoff.ts";
import { leases } from "../../kube/builtin.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { span } from "../../term/layout.ts";
import type { Ctl } from "../context.ts";
import { asUnknown, type Finding, ok, problem, type Step } from "./finding.ts";
import type { FoundCard, Survey } from "./survey.ts";

/** Over two of a leader's default retry periods. */
const WATCHED = 5000;
const POLL = 500;

export function lookAtPods({ suggest }: Ctl, home: string = MANAGER_ACCOUNT.namespace): Step {
  return { does: "Check that a manager runs, and read its log", command: suggest(home).kubectl("get", "pods") };
}

function nameOf({ scope: { namespace, watchFilter } }: FoundCard): string {
  return `The manager of ${namespace ?? "all namespaces"}${watchFilter ? ` (watch filter ${watchFilter})` : ""}`;
}

function covers(wider: FoundCard, { scope }: FoundCard): boolean {
  const { namespace = scope.namespace, watchFilter = scope.watchFilter } = wider.scope;
  return namespace === scope.namespace && watchFilter === scope.watchFilter;
}

/** Why nobody leads, if so. This machine's clock may be ahead, so a Lease that looks old is watched for a renewal. */
async function silence({ kube, now }: Ctl, key: ObjectKey): Promise<string | undefined> {
  const lease = await kube.get(leases, key);
  if (!lease?.spec?.holderIdentity) return `nobody holds its Lease ${key.name}`;
  const { renewTime = "", leaseDurationSeconds = 0 } = lease.spec;
  const age = now() - Date.parse(renewTime);
  if (age <= leaseDurationSeconds * 1000) return undefined;
  for (let waited = 0; waited < WATCHED; waited += POLL) {
    await sleep(POLL);
    const later = (await kube.get(leases, key))?.spec;
    if (later?.holderIdentity && later.renewTime !== lease.spec.renewTime) return undefined;
  }
  return `its Lease ${key.name} was ${renewTime ? `last renewed ${span(age)} ago` : "never renewed"}`;
}

async function judgeCard(ctl: Ctl, card: FoundCard): Promise<Finding[]> {
  if (!card.leaderLease) {
    const message = `${nameOf(card)} has started once, but holds no Lease to show that it still runs.`;
    return [problem("unknown", message, { does: "Start it with --leader-elect" })];
  }
  const why = await silence(ctl, { namespace: card.home, name: card.leaderLease });
  if (!why) return [ok(`${nameOf(card)} has a leader.`)];
  return [problem("fail", `${nameOf(card)} has no leader: ${why}.`, lookAtPods(ctl, card.home))];
}

export async function checkManager(survey: Survey): Promise<Finding[]> {
  const { ctl, namespace } = survey;
  const cards = await survey.cards();
  if (cards.length === 0) {
    // Refused for someone who sees only the usual namespace, and so cannot know that there is none.
    await ctl.kube.list(leases, { labelSelector: `${LABEL.managerInfo}=true`, metadataOnly: true });
    return [
      problem("fail", `No manager has announced itself${namespace ? ` for ${namespace}` : ""}.`, lookAtPods(ctl)),
    ];
  }
  const judged = await Promise.all(
    cards.map(async (card) => ({
      card,
      findings: await judgeCard(ctl, card).catch(asUnknown(`${nameOf(card)} was not checked`)),
    })),
  );
  // A card outlives its manager. One whose share a live manager serves is only left over.
  const live = judged.filter(({ findings }) => findings.every(({ status }) => status === "ok"));
  return judged.flatMap(({ card, findings }) =>
    findings.map((finding) =>
      finding.status === "fail" && live.some((other) => covers(other.card, card))
        ? problem("warn", `${finding.message} Another serves its objects.`, {
            does: "If it is gone for good, delete its card",
            command: ctl.suggest(card.home).kubectl("delete", `lease/${card.name}`),
          })
        : finding,
    ),
  );
}
