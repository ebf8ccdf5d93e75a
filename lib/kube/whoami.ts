import type { Kube } from "./client.ts";

/** The caller's name, as the API server sees it. */
export async function whoami(kube: Kube): Promise<string | undefined> {
  const apiVersion = "authentication.k8s.io/v1";
  const { status } = await kube.request<{ status?: { userInfo?: { username?: string } } }>({
    method: "POST",
    path: `/apis/${apiVersion}/selfsubjectreviews`,
    body: { apiVersion, kind: "SelfSubjectReview" },
  });
  return status?.userInfo?.username;
}
