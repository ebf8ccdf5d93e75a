import { MANAGER_CONTAINER, POD_NAME_ENV } from "../api/keys.ts";
import { identities, terraformPolicies } from "../api/kinds.ts";
import { machineTemplates } from "../api/schemas/machine.ts";
import { stateStores } from "../api/schemas/state-store.ts";
import type { KindAdapter } from "../kinds/adapter.ts";
import { ADAPTERS } from "../kinds/index.ts";
import { pods } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { servedResources } from "../kube/discovery.ts";
import { hasCode, messageOf } from "../kube/errors.ts";
import type { Resource } from "../kube/resource.ts";
import type { Logger } from "../term/logger.ts";
import { managerNamespace } from "./leadership.ts";

async function isServed(kube: Kube, { apiVersion, plural }: Resource<unknown>): Promise<boolean> {
  try {
    return (await servedResources(kube, apiVersion)).includes(plural);
  } catch (cause) {
    const advice = hasCode(cause, 401, 403)
      ? "check the credentials"
      : "check the kubeconfig and that the cluster is up";
    throw new Error(`cannot reach the API server at ${kube.server} (${messageOf(cause)}); ${advice}`, { cause });
  }
}

/** Checks that the cluster answers and has the CRDs, and returns the kinds that can be served. */
export async function preflight(kube: Kube, log: Logger): Promise<KindAdapter[]> {
  const require = async (resource: Resource<unknown>, advice: string): Promise<void> => {
    const [group, version] = resource.apiVersion.split("/");
    if (!(await isServed(kube, resource)))
      throw new Error(`the CRD ${resource.plural}.${group} (${version}) is missing; ${advice}`);
  };
  for (const resource of [
    ...ADAPTERS.map(({ resource }) => resource),
    identities,
    terraformPolicies,
    stateStores,
    machineTemplates,
  ]) {
    await require(resource, "install it with: captf crds | kubectl apply -f -");
  }
  const adapters: KindAdapter[] = [];
  for (const adapter of ADAPTERS) {
    if (!adapter.optional) await require(adapter.owner, "install Cluster API 1.11 or later");
    if (!adapter.optional || (await isServed(kube, adapter.owner))) adapters.push(adapter);
    else
      log.warn(
        `The CRD of ${adapter.owner.kind} is missing, so no ${adapter.kind} is served. Restart the manager once it is installed.`,
      );
  }
  return adapters;
}

/** Read from the pod, so that whatever rewrites the Deployment's image also changes the runner's. */
export async function ownImage(kube: Kube): Promise<string> {
  const name = process.env[POD_NAME_ENV];
  const pod = name ? await kube.get(pods, { namespace: managerNamespace(), name }) : undefined;
  const image = pod?.spec?.containers.find((container) => container.name === MANAGER_CONTAINER)?.image;
  if (!image) throw new Error("Jobs need the manager's image; pass --runner-image or set CAPTF_MANAGER_IMAGE");
  return image;
}
