import type { Identity } from "../../api/kinds.ts";
import { selects } from "../../api/selector.ts";
import { type Finding, finding } from "../../catalog/conditions.ts";
import type { Meta } from "../../kube/builtin.ts";

export function allows(identity: Identity, namespace: Meta): boolean {
  const { list, selector } = identity.spec?.allowedNamespaces ?? {};
  return (
    Boolean(list?.includes(namespace.name)) || (selector !== undefined && selects(selector, namespace.labels ?? {}))
  );
}

export function secretMissing(identity: string): Finding {
  const message = `The Secret of the identity ${identity} does not exist. Create it, or mend the identity's secretRef.`;
  return finding("IdentityAllowed", "SecretNotFound", message);
}

export function judgeIdentity(
  name: string | undefined,
  identity: Identity | undefined,
  namespace: Meta | undefined,
): Finding {
  const found = finding<"IdentityAllowed">;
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
  if (!allows(identity, namespace)) {
    const message = `The identity ${name} does not allow the namespace ${namespace.name}. Add it to allowedNamespaces.`;
    return found("IdentityAllowed", "NamespaceNotAllowed", message);
  }
  if (identity.status?.conditions?.some(({ reason }) => reason === "SecretNotFound")) return secretMissing(name);
  return found("IdentityAllowed", "IdentityAllowed", `This namespace may use the identity ${name}.`);
}
