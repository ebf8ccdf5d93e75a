import { POD_NAME_ENV } from "../api/keys.ts";
import { identities, machineTemplates, WORKLOADS } from "../api/kinds.ts";
import { MANAGER_CONTAINER } from "../install/manager-rbac.ts";
import type { Role } from "../kinds/adapter.ts";
import { ROLES } from "../kinds/index.ts";
import type { Resource } from "../kube/builtin.ts";
import { pods } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { servedIn } from "../kube/discovery.ts";
import { hasCode, messageOf } from "../kube/errors.ts";
import type { Log } from "../term/logger.ts";
import { homeNamespace } from "./leadership.ts";

async function isServed(kube: Kube, { apiVersion, plural }: Resource<unknown>): Promise<boolean> {
  try {
    return (await servedIn(kube, apiVersion)).includes(plural);
  } catch (cause) {
    const advice = hasCode(cause, 401, 403)
      ? "check the credentials"
      : "check the kubeconfig and that the cluster is up";
    throw new Error(`cannot reach the API server at ${kube.server} (${messageOf(cause)}); ${advice}`, { cause });
  }
}

/** Checks that the cluster answers and has the CRDs, and returns the roles that can be served. */
export async function preflight(kube: Kube, log: Log): Promise<Role[]> {
  const require = async (resource: Resource<unknown>, advice: string): Promise<void> => {
    const [group, version] = resource.apiVersion.split("/");
    if (!(await isServed(kube, resource)))
      throw new Error(`the CRD ${resource.plural}.${group} (${version}) is missing; ${advice}`);
  };
  for (const resource of [...ROLES.map(({ kind }) => WORKLOADS[kind].resource), identities, machineTemplates]) {
    await require(resource, "install it with: captf crds | kubectl apply -f -");
  }
  const roles: Role[] = [];
  for (const role of ROLES) {
    if (!role.optional) await require(role.owner, "install Cluster API 1.11 or later");
    if (!role.optional || (await isServed(kube, role.owner))) roles.push(role);
    else
      log.warn(
        `The CRD of ${role.owner.kind} is missing, so no ${role.kind} is served. Restart the manager once it is installed.`,
      );
  }
  return roles;
}

/** Read from the pod, so that whatever rewrites the Deployment's image also changes the runner's. */
export async function ownImage(kube: Kube): Promise<string> {
  const name = process.env[POD_NAME_ENV];
  const pod = name ? await kube.get(pods, { namespace: homeNamespace(), name }) : undefined;
  const image = pod?.spec?.containers.find((container) => container.name === MANAGER_CONTAINER)?.image;
  if (!image) throw new Error("Jobs need the manager's image; pass --runner-image or set CAPTF_MANAGER_IMAGE");
  return image;
}
