import { statSync } from "node:fs";
import { messageOf } from "../kube/errors.ts";
import { ARCHIVE_INDEX, openArchive } from "./archive.ts";
import { contentOnDisk } from "./content.ts";
import { type DockerOptions, openRepository } from "./docker-config.ts";
import type { Image } from "./image.ts";
import type { Layer } from "./layer.ts";
import { isReference, locateImage } from "./location.ts";
import type { ImageConfig } from "./manifest.ts";
import { findConfig, findManifest, HOST_ARCHITECTURE, type ImageStore, MEDIA, readConfig } from "./manifest.ts";

/** The limit on the total size of the compressed layers, which are kept on disk. */
export const MAX_IMAGE_BYTES = 2 * 1024 ** 3;
const DOCKER_LAYER = "application/vnd.docker.image.rootfs.diff.tar.gzip";

async function imageIn(store: ImageStore, version: string, wanted?: string): Promise<Image> {
  const manifest = await findManifest(store, version, wanted);
  const { architecture = HOST_ARCHITECTURE, config, rootfs } = await readConfig(store, manifest.config.digest);
  const listed = manifest.layers ?? [];
  if (listed.reduce((sum, { size }) => sum + size, 0) > MAX_IMAGE_BYTES)
    throw new Error(`its layers have more than ${MAX_IMAGE_BYTES} bytes`);
  const layers: Layer[] = [];
  for (const [index, { mediaType, digest, size }] of listed.entries()) {
    const diffId = rootfs?.diff_ids?.[index];
    if (!diffId) throw new Error("its configuration does not list its layers");
    const content = await contentOnDisk(
      mediaType === DOCKER_LAYER ? MEDIA.layer : mediaType,
      await store.blob(digest, size),
    );
    layers.push({ ...content, digest, diffId });
  }
  return { architecture, settings: config ?? {}, layers };
}

/** Reads the OCI archive at that path if there is one, and else the image of that name from its registry. */
async function readImage<T>(
  source: string,
  access: DockerOptions,
  read: (store: ImageStore, version: string) => Promise<T>,
): Promise<T> {
  try {
    if (statSync(source, { throwIfNoEntry: false })?.isFile())
      return await read(await openArchive(source), ARCHIVE_INDEX);
    // A mistyped file name would otherwise be asked of Docker Hub.
    if (source.endsWith(".tar") || !isReference(source)) throw new Error("it is neither a file nor an image's name");
    return await read(openRepository(source, "pull", access), locateImage(source).version);
  } catch (cause) {
    throw new Error(`cannot read the image ${source}: ${messageOf(cause)}`, { cause });
  }
}

/** From an index, takes the image for that architecture if there is one. */
export function pullImage(source: string, access: DockerOptions = {}, architecture?: string): Promise<Image> {
  return readImage(source, access, (store, version) => imageIn(store, version, architecture));
}

/** An image's configuration, without any of its layers. */
export function pullConfig(source: string, access: DockerOptions = {}): Promise<ImageConfig> {
  return readImage(source, access, findConfig);
}
