import type { ResolvedImage } from "../../addons/model/images.ts";
import type { ApplySpec } from "../../api/addons.ts";
import { messageOf } from "../../kube/errors.ts";
import { dockerLogins } from "../../oci/docker-config.ts";
import { withDigest } from "../../oci/inspect.ts";
import type { AddonFile } from "./file.ts";

async function resolved(image: string, signal: AbortSignal): Promise<string> {
  // A broken credential helper must not block a public image.
  const logins = await dockerLogins(image, { signal }).catch(() => []);
  return withDigest(image, { logins, signal });
}

/** The images of an add-on's maps, as the registries have them now. */
export function resolveFileImages(
  file: AddonFile,
  { imageMaps = [] }: ApplySpec,
  signal: AbortSignal,
): Promise<ResolvedImage[]> {
  const injections = imageMaps.map(async (name): Promise<ResolvedImage> => {
    const map = file.ImageMap.get(name);
    if (!map) throw new Error(`the file has no ImageMap ${name}`);
    const { selector, matchExact, image: wanted } = map.spec;
    const image = wanted
      ? await resolved(wanted, signal).catch((cause) => {
          throw new Error(`the ImageMap ${name} cannot find ${wanted}: ${messageOf(cause)}`, { cause });
        })
      : (map.status?.imageFromCluster ?? map.status?.image);
    if (!image) throw new Error(`the ImageMap ${name} has no image; set spec.image or status.image`);
    return { name, selector, matchExact, image };
  });
  return Promise.all(injections);
}
