import { MANAGER_ACCOUNT } from "../../api/keys.ts";
import { identities, terraformPolicies } from "../../api/kinds.ts";
import { stateStores } from "../../api/schemas/state-store.ts";
import { managerRbac } from "../../install/manager-rbac.ts";
import type { Kube } from "../../kube/client.ts";
import { isAllowed } from "../../kube/reviews.ts";
import { listSome } from "../views/list.ts";
import type { DoctorContext } from "./context.ts";
import { type CheckResult, failResult, okResult, unknownResult } from "./result.ts";

interface Rule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
}

interface Account {
  user: string;
  /** Set for a manager that needs its rights in one namespace only. */
  namespace?: string;
}

const USUAL_USER = `system:serviceaccount:${MANAGER_ACCOUNT.namespace}:${MANAGER_ACCOUNT.name}`;
const CLUSTER_SCOPED = [
  identities.plural,
  terraformPolicies.plural,
  stateStores.plural,
  "namespaces",
  "customresourcedefinitions",
  "tokenreviews",
  "subjectaccessreviews",
];

/** Only a ServiceAccount's groups follow from its name. */
function groupsOf(user: string): string[] | undefined {
  const home = /^system:serviceaccount:([^:]+):/.exec(user)?.[1];
  return home ? ["system:serviceaccounts", `system:serviceaccounts:${home}`] : undefined;
}

async function may(kube: Kube, account: Account, group: string, path: string, verb: string): Promise<boolean> {
  const [resource = "", subresource] = path.split("/");
  const namespace = CLUSTER_SCOPED.includes(resource) ? undefined : account.namespace;
  const groups = ["system:authenticated", ...(groupsOf(account.user) ?? [])];
  const resourceAttributes = { group, resource, subresource, verb, namespace };
  return isAllowed(kube, { user: account.user, groups, resourceAttributes });
}

/** Each as `verb/verb resource`. One rule's reviews are in flight at a time. */
async function lacking(kube: Kube, account: Account): Promise<string[]> {
  const lacks: string[] = [];
  for (const { apiGroups, resources, verbs } of managerRbac().flatMap(({ rules = [] }) => rules as Rule[])) {
    const asked = apiGroups.flatMap((group) =>
      resources.map(async (resource) => {
        const answers = await Promise.all(verbs.map((verb) => may(kube, account, group, resource, verb)));
        const denied = verbs.filter((_, index) => !answers[index]);
        return denied.length > 0 ? [`${denied.join("/")} ${resource === "*" ? `*.${group}` : resource}`] : [];
      }),
    );
    lacks.push(...(await Promise.all(asked)).flat());
  }
  return lacks;
}

async function checkAccount({ ctl }: DoctorContext, account: Account): Promise<CheckResult> {
  const { user, namespace } = account;
  const lacks = await lacking(ctl.kube, account);
  const where = namespace ? ` in ${namespace}` : "";
  if (lacks.length === 0) return okResult(`It has every permission that a manager needs${where}.`, user);
  if (!groupsOf(user)) {
    const message = `Unless a group of its own allows it, it may not ${listSome(lacks)}${where}.`;
    return unknownResult(message, { does: "Run the manager as a ServiceAccount, whose groups are known" }, user);
  }
  const { name } = MANAGER_ACCOUNT;
  const command = ctl.suggest("").kubectl("edit", `clusterrole/${name}`, `clusterrolebinding/${name}`);
  return failResult(`It may not ${listSome(lacks, 6)}${where}.`, { does: "Grant that", command }, user);
}

/** A manager that lacks permissions may not have published its info, so without any the usual account is reviewed. */
export async function checkRbac(context: DoctorContext): Promise<CheckResult[]> {
  const managers = await context.visibleManagers();
  const named = managers.map(({ user = USUAL_USER, scope }): Account => ({ user, namespace: scope.namespace }));
  const accounts = new Map(named.map((account) => [JSON.stringify(account), account]));
  const findings: CheckResult[] = [];
  for (const account of accounts.size > 0 ? accounts.values() : [{ user: USUAL_USER }])
    findings.push(await checkAccount(context, account));
  return findings;
}
