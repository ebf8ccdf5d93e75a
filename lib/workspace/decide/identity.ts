import type { Identity } from "../../api/kinds.ts";
import { type Condition, newCondition } from "../../catalog/conditions.ts";
import { truncate } from "../../encoding/text.ts";
import type { Secret } from "../../kube/builtin.ts";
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

/** Set if the Secret lacks any of the identity's required keys. */
export function credentialsIncomplete({ metadata, spec }: Identity, { data = {} }: Secret): Condition | undefined {
  const lacking = (spec?.requiredKeys ?? []).filter((key) => !Object.hasOwn(data, key));
  if (lacking.length === 0) return undefined;
  const message = `The Secret of the identity ${metadata.name} lacks ${truncate(lacking.join(", "), 600)}. Add that, or change the identity's requiredKeys.`;
  return newCondition("IdentityAllowed", "CredentialsIncomplete", message);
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
  const incomplete = identity.status?.conditions?.find(({ reason }) => reason === "CredentialsIncomplete");
  if (incomplete) return found("IdentityAllowed", "CredentialsIncomplete", incomplete.message);
  return found("IdentityAllowed", "IdentityAllowed", `This namespace may use the identity ${name}.`);
}
