import type { TerraformCluster } from "../../api/schemas/cluster.ts";
import { secrets } from "../../kube/builtin.ts";
import { ignoring, messageOf } from "../../kube/errors.ts";
import { dockerLogins } from "../../oci/docker-config.ts";
import { imageDigest } from "../../oci/inspect.ts";
import { type Login, loginsInSecret } from "../../oci/logins.ts";
import { effectiveSpec } from "../../workspace/inputs/effective-spec.ts";
import { atDigest } from "../../workspace/inputs/image.ts";
import type { Ctl } from "../context.ts";
import { objectsOfCluster, type TargetObject } from "../refs.ts";

/** Those of the user's own Docker config, and those that the object's Jobs pull with, if the user may read them. */
async function loginsOf(ctl: Ctl, { adapter, object, ref }: TargetObject, image: string): Promise<Login[]> {
  const related =
    adapter.member && ref.cluster ? await objectsOfCluster(ctl, ref.namespace, ref.cluster).catch(ignoring(403)) : [];
  const cluster: TerraformCluster | undefined = related?.find((relative) => !relative.adapter.member)?.object;
  const { imagePullSecrets = [] } = effectiveSpec(object.spec, cluster?.spec.defaults).jobs;
  const found = await Promise.all(
    imagePullSecrets.map(({ name }) => ctl.kube.get(secrets, { namespace: ref.namespace, name }).catch(ignoring(403))),
  );
  return [
    ...found.flatMap((secret) => loginsInSecret(image, secret)),
    // A broken credential helper must not block a public image, or one that a pull secret gives access to.
    ...(await dockerLogins(image).catch(() => [])),
  ];
}

/** Asks the registry for the given digest of the object's image, or else for what its tag points to. */
export async function digestInRegistry(ctl: Ctl, target: TargetObject, digest?: string): Promise<string> {
  const image = atDigest(target.object.spec.source.image, digest);
  const logins = await loginsOf(ctl, target, image);
  try {
    return await imageDigest(image, { logins });
  } catch (cause) {
    const advice = "check it, or pass --digest with --unverified";
    throw new Error(`cannot find ${image}: ${messageOf(cause)}; ${advice}`, { cause });
  }
}
