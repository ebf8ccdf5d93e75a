import { LABEL, MANAGER_ACCOUNT } from "../../api/keys.ts";
import { sleep } from "../../kube/backoff.ts";
import { leases } from "../../kube/builtin.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { keyOf } from "../../kube/resource.ts";
import { goLeaseNamespaces, heldGoLeases, renewalOf } from "../../observe/go-leader.ts";
import { span } from "../../term/layout.ts";
import type { Ctl } from "../context.ts";
import type { DoctorContext, FoundManager } from "./context.ts";
import {
  asUnknown,
  type CheckResult,
  failResult,
  type NextStep,
  okResult,
  unknownResult,
  warnResult,
} from "./result.ts";

/** How long a Lease is watched for a renewal: more than twice a leader's default retry period. */
const WATCHED = 5000;
const POLL = 500;

export function checkPodsStep({ suggest }: Ctl, home: string = MANAGER_ACCOUNT.namespace): NextStep {
  return { does: "Check that a manager runs, and read its log", command: suggest(home).kubectl("get", "pods") };
}

function nameOf({ scope: { namespace, watchFilter } }: FoundManager): string {
  return `The manager of ${namespace ?? "all namespaces"}${watchFilter ? ` (watch filter ${watchFilter})` : ""}`;
}

function covers(wider: FoundManager, { scope }: FoundManager): boolean {
  const { namespace = scope.namespace, watchFilter = scope.watchFilter } = wider.scope;
  return namespace === scope.namespace && watchFilter === scope.watchFilter;
}

/** Why nobody leads, if so. This machine's clock may be ahead, so a Lease that looks old is watched for a renewal. */
async function whyNoLeader({ kube, now }: Ctl, key: ObjectKey): Promise<string | undefined> {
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

async function checkLeader(ctl: Ctl, manager: FoundManager): Promise<CheckResult[]> {
  if (!manager.leaderLease) {
    const message = `${nameOf(manager)} has started once, but holds no Lease to show that it still runs.`;
    return [unknownResult(message, { does: "Start it with --leader-elect" })];
  }
  const why = await whyNoLeader(ctl, { namespace: manager.home, name: manager.leaderLease });
  if (!why) return [okResult(`${nameOf(manager)} has a leader.`)];
  return [failResult(`${nameOf(manager)} has no leader: ${why}.`, checkPodsStep(ctl, manager.home))];
}

/** Its Lease may name a holder that is long gone, so only a renewal counts. */
async function checkGoLeader({ kube, suggest, namespace }: Ctl): Promise<CheckResult[]> {
  const namespaces = await goLeaseNamespaces(kube, [MANAGER_ACCOUNT.namespace, namespace]);
  const first = new Set((await heldGoLeases(kube, namespaces)).map(renewalOf));
  for (let waited = 0; first.size > 0 && waited < WATCHED; waited += POLL) {
    await sleep(POLL);
    const renewed = (await heldGoLeases(kube, namespaces)).find((lease) => !first.has(renewalOf(lease)));
    if (!renewed) continue;
    const command = suggest(renewed.metadata.namespace ?? "").kubectl("get", "deployments");
    const message = `The Go provider holds its Lease ${keyOf(renewed.metadata)}, so no manager of this provider works.`;
    return [failResult(message, { does: "Find its Deployment, and scale that to zero", command })];
  }
  return [];
}

export async function checkManager(context: DoctorContext): Promise<CheckResult[]> {
  const goLeader = await checkGoLeader(context.ctl);
  return goLeader.length > 0 ? goLeader : checkOwnManagers(context);
}

async function checkOwnManagers(context: DoctorContext): Promise<CheckResult[]> {
  const { ctl, namespace } = context;
  const managers = await context.managers();
  if (managers.length === 0) {
    // This throws for a user who cannot list Leases everywhere, so the result is unknown and not a failure.
    await ctl.kube.list(leases, { labelSelector: `${LABEL.managerInfo}=true`, metadataOnly: true });
    return [failResult(`No manager has announced itself${namespace ? ` for ${namespace}` : ""}.`, checkPodsStep(ctl))];
  }
  const judged = await Promise.all(
    managers.map(async (manager) => ({
      manager,
      findings: await checkLeader(ctl, manager).catch(asUnknown(`${nameOf(manager)} was not checked`)),
    })),
  );
  // A manager's info Lease outlives it. If a running manager serves the same objects, the Lease is only a leftover.
  const live = judged.filter(({ findings }) => findings.every(({ status }) => status === "ok"));
  return judged.flatMap(({ manager, findings }) =>
    findings.map((finding) =>
      finding.status === "fail" && live.some((other) => covers(other.manager, manager))
        ? warnResult(`${finding.message} Another serves its objects.`, {
            does: "If it is gone for good, delete the Lease that announces it",
            command: ctl.suggest(manager.home).kubectl("delete", `lease/${manager.name}`),
          })
        : finding,
    ),
  );
}
