import { serviceAccounts } from "./builtin.ts";
import type { Kube } from "./client.ts";
import { type ObjectKey, pathOf } from "./resource.ts";

/** A token of the ServiceAccount. `spec` is that of a TokenRequest. */
export async function requestToken(kube: Kube, account: ObjectKey, spec: object): Promise<string> {
  const body = { apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec };
  const path = `${pathOf(serviceAccounts, account)}/token`;
  return (await kube.request<{ status: { token: string } }>({ method: "POST", path, body })).status.token;
}
