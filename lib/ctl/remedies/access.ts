import { LABEL, MANAGER_ACCOUNT } from "../../api/keys.ts";
import { fixWith, type Remedies, type Remedy, type RemedyTools } from "./remedy.ts";

/** For a write of the manager's that the API server refused, if the refusal says why. */
export function refusalRemedy({ kubectl, named, message }: RemedyTools): Remedy | undefined {
  const quota = named(/(?:exceeded|failed) quota: ([a-z0-9.-]+)/, "");
  if (quota) return fixWith("Raise the quota", kubectl("edit", `resourcequota/${quota}`));
  if (!/cannot \w+ resource|attempting to grant/.test(message)) return undefined;
  return fixWith("Give the manager that permission again", kubectl("edit", `clusterrole/${MANAGER_ACCOUNT.name}`));
}

export const ACCESS_REMEDIES: Remedies = {
  IdentityNotFound: ({ kubectl }) => [fixWith("Create the identity", kubectl("apply", "-f", "<FILE>"))],
  NamespaceNotAllowed({ identity, ref, kubectl, patch, named }) {
    const name = `terraformclusteridentity/${named(/identity (\S+) does not/)}`;
    const list = [...(identity?.spec?.allowedNamespaces?.list ?? []), ref.namespace];
    const command = identity ? patch({ spec: { allowedNamespaces: { list } } }, name) : kubectl("edit", name);
    return [fixWith("Allow the namespace, or ask the identity's owner to", command)];
  },
  SecretNotFound(tools) {
    const { name = "<NAME>", namespace = "<NAMESPACE>" } = tools.identity?.spec?.secretRef ?? {};
    const command = tools.in(namespace).kubectl("create", "secret", "generic", name, "--from-env-file=<FILE>");
    return [fixWith("Create the Secret", command)];
  },
  CredentialsIncomplete(tools) {
    const { name = "<NAME>", namespace = "<NAMESPACE>" } = tools.identity?.spec?.secretRef ?? {};
    return [fixWith("Add the keys to the Secret", tools.in(namespace).kubectl("edit", `secret/${name}`))];
  },
  MirrorFailed(tools) {
    const command = tools.kubectl("delete", `secret/${tools.named(/the Secret \S+\/(\S+) exists/)}`);
    return [refusalRemedy(tools) ?? fixWith("Save the conflicting Secret, then delete it", command)];
  },
  RBACFailed: (tools) => [
    refusalRemedy(tools) ?? fixWith("Fix jobs.serviceAccountAnnotations", tools.kubectl("edit", tools.name)),
  ],
  ServiceAccountNotOptedIn({ kubectl, named }) {
    const account = `serviceaccount/${named(/The ServiceAccount (\S+)/)}`;
    return [fixWith("Let Jobs run as that account", kubectl("label", "--overwrite", account, `${LABEL.runner}=true`))];
  },
};
