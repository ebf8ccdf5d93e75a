import type { Kube } from "./client.ts";
import { ignoring } from "./errors.ts";

/** The plurals that an API group's version has. Every user may ask. */
export async function servedResources(kube: Kube, apiVersion: string): Promise<string[]> {
  const found = await kube
    .request<{ resources: { name: string }[] }>({ method: "GET", path: `/apis/${apiVersion}` })
    .catch(ignoring(404));
  return found?.resources.map(({ name }) => name) ?? [];
}
