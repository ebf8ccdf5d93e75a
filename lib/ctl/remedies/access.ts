import { LABEL, MANAGER_ACCOUNT } from "../../api/keys.ts";
import { fix, named, patch, type Remedies, type Remedy, type Situation } from "./situation.ts";

const identityOf = (situation: Situation): string =>
  `terraformclusteridentity/${named(situation, /identity (\S+) does not/)}`;

/** For a write of the manager's that the API server refused, if the refusal says why. */
export function liftRefusal(situation: Situation): Remedy[] {
  const { suggest, cause } = situation;
  const quota = named(situation, /(?:exceeded|failed) quota: ([a-z0-9.-]+)/, "");
  if (quota) return [fix("Raise the quota", suggest.kubectl("edit", `resourcequota/${quota}`))];
  const lacksRight = /cannot \w+ resource|attempting to grant/.test(cause.message);
  return lacksRight
    ? [fix("Give the manager that right back", suggest.kubectl("edit", `clusterrole/${MANAGER_ACCOUNT.name}`))]
    : [];
}

export const ACCESS: Remedies = {
  IdentityNotFound: ({ suggest }) => [fix("Create the identity", suggest.kubectl("apply", "-f", "<FILE>"))],
  NamespaceNotAllowed(situation) {
    const { identity, target, suggest } = situation;
    const list = [...(identity?.spec?.allowedNamespaces?.list ?? []), target.ref.namespace];
    const command = identity
      ? patch(situation, { spec: { allowedNamespaces: { list } } }, identityOf(situation))
      : suggest.kubectl("edit", identityOf(situation));
    return [fix("Allow the namespace, or ask the identity's owner to", command)];
  },
  SecretNotFound({ identity, suggest }) {
    const { name = "<NAME>", namespace = "<NAMESPACE>" } = identity?.spec?.secretRef ?? {};
    return [
      fix(
        "Create the Secret",
        suggest.in(namespace).kubectl("create", "secret", "generic", name, "--from-env-file=<FILE>"),
      ),
    ];
  },
  MirrorFailed(situation) {
    const lifted = liftRefusal(situation);
    const secret = named(situation, /the Secret \S+\/(\S+) exists/);
    return lifted.length > 0
      ? lifted
      : [
          fix(
            "Save the Secret that is in the way, then delete it",
            situation.suggest.kubectl("delete", `secret/${secret}`),
          ),
        ];
  },
  RBACFailed(situation) {
    const lifted = liftRefusal(situation);
    return lifted.length > 0
      ? lifted
      : [fix("Mend jobs.serviceAccountAnnotations", situation.suggest.kubectl("edit", situation.target.name))];
  },
  ServiceAccountNotOptedIn(situation) {
    const account = `serviceaccount/${named(situation, /The ServiceAccount (\S+)/)}`;
    return [
      fix(
        "Let Jobs run as that account",
        situation.suggest.kubectl("label", "--overwrite", account, `${LABEL.runner}=true`),
      ),
    ];
  },
};
