import { LABEL, MANAGER_ACCOUNT } from "../../api/keys.ts";
import { fixWith, nameInMessage, patchCommand, type Remedies, type Remedy, type RemedyContext } from "./remedy.ts";

const identityOf = (context: RemedyContext): string =>
  `terraformclusteridentity/${nameInMessage(context, /identity (\S+) does not/)}`;

/** For a write of the manager's that the API server refused, if the refusal says why. */
export function refusalRemedies(context: RemedyContext): Remedy[] {
  const { suggest, cause } = context;
  const quota = nameInMessage(context, /(?:exceeded|failed) quota: ([a-z0-9.-]+)/, "");
  if (quota) return [fixWith("Raise the quota", suggest.kubectl("edit", `resourcequota/${quota}`))];
  const lacksRight = /cannot \w+ resource|attempting to grant/.test(cause.message);
  return lacksRight
    ? [
        fixWith(
          "Give the manager that permission again",
          suggest.kubectl("edit", `clusterrole/${MANAGER_ACCOUNT.name}`),
        ),
      ]
    : [];
}

export const ACCESS_REMEDIES: Remedies = {
  IdentityNotFound: ({ suggest }) => [fixWith("Create the identity", suggest.kubectl("apply", "-f", "<FILE>"))],
  NamespaceNotAllowed(context) {
    const { identity, target, suggest } = context;
    const list = [...(identity?.spec?.allowedNamespaces?.list ?? []), target.ref.namespace];
    const command = identity
      ? patchCommand(context, { spec: { allowedNamespaces: { list } } }, identityOf(context))
      : suggest.kubectl("edit", identityOf(context));
    return [fixWith("Allow the namespace, or ask the identity's owner to", command)];
  },
  SecretNotFound({ identity, suggest }) {
    const { name = "<NAME>", namespace = "<NAMESPACE>" } = identity?.spec?.secretRef ?? {};
    return [
      fixWith(
        "Create the Secret",
        suggest.in(namespace).kubectl("create", "secret", "generic", name, "--from-env-file=<FILE>"),
      ),
    ];
  },
  MirrorFailed(context) {
    const lifted = refusalRemedies(context);
    const secret = nameInMessage(context, /the Secret \S+\/(\S+) exists/);
    return lifted.length > 0
      ? lifted
      : [fixWith("Save the conflicting Secret, then delete it", context.suggest.kubectl("delete", `secret/${secret}`))];
  },
  RBACFailed(context) {
    const lifted = refusalRemedies(context);
    return lifted.length > 0
      ? lifted
      : [fixWith("Fix jobs.serviceAccountAnnotations", context.suggest.kubectl("edit", context.target.name))];
  },
  ServiceAccountNotOptedIn(context) {
    const account = `serviceaccount/${nameInMessage(context, /The ServiceAccount (\S+)/)}`;
    return [
      fixWith(
        "Let Jobs run as that account",
        context.suggest.kubectl("label", "--overwrite", account, `${LABEL.runner}=true`),
      ),
    ];
  },
};
