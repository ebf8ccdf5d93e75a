import type { TerraformPolicy } from "../api/kinds.ts";
import { terraformPolicies } from "../api/kinds.ts";
import { MAX_LISTED_FAILURES } from "../api/schemas/policy.ts";
import type { Condition } from "../catalog/conditions.ts";
import { newCondition } from "../catalog/conditions.ts";
import { jsonEqual } from "../encoding/json.ts";
import { compareText } from "../encoding/text.ts";
import { ignoring } from "../kube/errors.ts";
import { failedRules } from "../workspace/policy/verdicts.ts";
import { withTransitionTimes } from "../workspace/status/conditions.ts";
import type { Manager } from "./manager.ts";

type Failure = NonNullable<NonNullable<TerraformPolicy["status"]>["failures"]>[number];

/** Whether an entry is another manager's to keep. Its object may have left that shard since, or be gone. */
async function failsElsewhere(manager: Manager, policy: string, { namespace, object }: Failure): Promise<boolean> {
  const { kube, caches, scope } = manager;
  if (scope.namespace && namespace !== scope.namespace) return true;
  const [kind, name = ""] = object.split("/");
  const { objects } = caches.kinds.find(({ adapter }) => adapter.kind.toLowerCase() === kind) ?? {};
  if (!caches.shard || !objects || objects.get({ namespace, name })) return false;
  const found = await kube.get(objects.resource, { namespace, name });
  return found !== undefined && failedRules(found).some((failed) => failed.policy === policy);
}

async function failuresOf(manager: Manager, { metadata: { name }, status }: TerraformPolicy): Promise<Failure[]> {
  const { caches } = manager;
  const kept: Failure[] = [];
  for (const failure of status?.failures ?? []) if (await failsElsewhere(manager, name, failure)) kept.push(failure);
  const own = caches.kinds.flatMap(({ adapter, objects }) =>
    [...objects.by("failedPolicy", name)].map((object) => ({
      namespace: object.metadata.namespace,
      object: `${adapter.kind.toLowerCase()}/${object.metadata.name}`,
      rule: failedRules(object).find(({ policy }) => policy === name)?.rule ?? "",
    })),
  );
  // An object may have come to this shard during those reads.
  const elsewhere = kept.filter(
    (one) => !own.some(({ namespace, object }) => namespace === one.namespace && object === one.object),
  );
  return [...own, ...elsewhere]
    .sort((a, b) => compareText(a.namespace, b.namespace) || compareText(a.object, b.object))
    .slice(0, MAX_LISTED_FAILURES);
}

async function policyCondition(policy: TerraformPolicy, [failure]: Failure[]): Promise<Condition> {
  const errors = (await import("../policy/validate.ts")).policyErrors(policy);
  if (errors.length > 0) return newCondition("Ready", "PolicyInvalid", errors.join(" "));
  if (!failure) return newCondition("Ready", "PolicyValid", "Its rules compile, and its windows are valid.");
  const { rule, object, namespace } = failure;
  const message = `The rule ${rule} cannot be evaluated on the plan of ${object} in ${namespace}, whose status says why.`;
  return newCondition("Ready", "RuleFailed", message);
}

/** Keeps a policy's status. No decision depends on it, so a policy is in force from the moment that it exists. */
export async function reconcilePolicy(manager: Manager, name: string): Promise<undefined> {
  const { kube, caches } = manager;
  const policy = caches.policies.get({ name });
  if (!policy) return;
  const failures = await failuresOf(manager, policy);
  const status = {
    conditions: withTransitionTimes([await policyCondition(policy, failures)], policy, manager.now()),
    failures: failures.length > 0 ? failures : undefined,
  };
  if (jsonEqual(status, policy.status)) return;
  // The write that won, or the deletion, brings us back here.
  const written = await kube.replaceStatus(terraformPolicies, policy, status).catch(ignoring(404, 409));
  if (written) caches.policies.put(written);
}
