import { messageOf } from "../kube/errors.ts";
import { type DockerOptions, openRepository } from "./docker-config.ts";
import { bundleImages, type Image } from "./image.ts";
import { locateImage } from "./location.ts";

/** Sends what the registry lacks, moves the tag last, and returns the digest. Several images go under one index. */
export async function pushImage(name: string, images: Image[], access: DockerOptions = {}): Promise<string> {
  const { root, manifests, blobs } = bundleImages(images);
  try {
    const repository = openRepository(name, "pull,push", access);
    for (const blob of blobs) await repository.putBlob(blob);
    for (const manifest of manifests) await repository.putManifest(manifest.digest, manifest);
    await repository.putManifest(locateImage(name).version, root);
  } catch (cause) {
    throw new Error(`cannot push ${name}: ${messageOf(cause)}`, { cause });
  }
  return root.digest;
}
