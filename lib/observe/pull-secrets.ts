import type { JobPolicy } from "../api/schemas/jobs.ts";
import { secrets } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import type { Login } from "../oci/logins.ts";
import { loginsInSecret } from "../oci/logins.ts";

/** The logins for an image in the pull secrets that a Job would have. */
export async function pullLogins(
  kube: Kube,
  namespace: string | undefined,
  { imagePullSecrets = [] }: JobPolicy,
  image: string,
): Promise<Login[]> {
  const found = await Promise.all(imagePullSecrets.map(({ name }) => kube.get(secrets, { namespace, name })));
  return found.flatMap((secret) => loginsInSecret(image, secret));
}
