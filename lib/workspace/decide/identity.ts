import type { Identity } from "../../api/kinds.ts";
import { type Condition, newCondition } from "../../catalog/conditions.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import { matchesSelector } from "../../kube/selector.ts";

export function allowsNamespace(identity: Identity, namespace: ObjectMeta): boolean {
  const { list, selector } = identity.spec?.allowedNamespaces ?? {};
  return (
    Boolean(list?.includes(namespace.name)) ||
    (selector !== undefined && matchesSelector(selector, namespace.labels ?? {}))
  );
}

export function identitySecretMissing(identity: string): Condition {
  const message = `The Secret of the identity ${identity} does not exist. Create it, or fix the identity's secretRef.`;
  return newCondition("IdentityAllowed", "SecretNotFound", message);
}

export function identityCondition(
  name: string | undefined,
  identity: Identity | undefined,
  namespace: ObjectMeta | undefined,
): Condition {
  const found = newCondition<"IdentityAllowed">;
  if (!name) {
    return found(
      "IdentityAllowed",
      "IdentityCheckFailed",
      "The identity comes from the cluster, which is not known yet.",
    );
  }
  if (!identity) {
    return found(
      "IdentityAllowed",
      "IdentityNotFound",
      `The TerraformClusterIdentity ${name} does not exist. Create it.`,
    );
  }
  if (!namespace) return found("IdentityAllowed", "IdentityCheckFailed", "The namespace has not been read yet.");
  if (!allowsNamespace(identity, namespace)) {
    const message = `The identity ${name} does not allow the namespace ${namespace.name}. Add it to allowedNamespaces.`;
    return found("IdentityAllowed", "NamespaceNotAllowed", message);
  }
  if (identity.status?.conditions?.some(({ reason }) => reason === "SecretNotFound"))
    return identitySecretMissing(name);
  return found("IdentityAllowed", "IdentityAllowed", `This namespace may use the identity ${name}.`);
}
