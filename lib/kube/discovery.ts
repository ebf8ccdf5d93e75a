import type { Kube } from "./client.ts";
import { hasCode, ignoring } from "./errors.ts";
import type { Resource } from "./resource.ts";

/** The plurals that an API group's version has. Every user may ask. */
export async function servedResources(kube: Kube, apiVersion: string): Promise<string[]> {
  const found = await kube
    .request<{ resources: { name: string }[] }>({ method: "GET", path: `/apis/${apiVersion}` })
    .catch(ignoring(404));
  return found?.resources.map(({ name }) => name) ?? [];
}

/** For a failed list: a kind without a CRD has no objects. A user whose role is as old as the CRDs gets 403, not 404. */
export function ignoringUnserved(
  kube: Kube,
  { apiVersion, plural }: Resource<unknown>,
): (error: unknown) => Promise<undefined> {
  return async (error) => {
    const served = hasCode(error, 403, 404) ? await servedResources(kube, apiVersion) : [];
    // Where none of the group is served, the error says what to install.
    if (served.length === 0 || served.includes(plural)) throw error;
  };
}
