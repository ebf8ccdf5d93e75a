import type { Kube } from "./client.ts";

/** Puts a question to the API server, and returns the status that holds its answer. Nothing is stored. */
export async function createReview<T>(kube: Kube, group: string, kind: string, spec?: object): Promise<T | undefined> {
  const apiVersion = `${group}.k8s.io/v1`;
  const path = `/apis/${apiVersion}/${kind.toLowerCase()}s`;
  return (await kube.request<{ status?: T }>({ method: "POST", path, body: { apiVersion, kind, spec } })).status;
}

/** The caller's name, as the API server sees it. */
export async function whoami(kube: Kube): Promise<string | undefined> {
  const status = await createReview<{ userInfo?: { username?: string } }>(kube, "authentication", "SelfSubjectReview");
  return status?.userInfo?.username;
}

/** `spec` is that of a SubjectAccessReview. */
export async function isAllowed(kube: Kube, spec: object): Promise<boolean> {
  return (
    (await createReview<{ allowed?: boolean }>(kube, "authorization", "SubjectAccessReview", spec))?.allowed === true
  );
}
