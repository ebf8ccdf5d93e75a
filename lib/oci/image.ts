import { rootCertificates } from "node:tls";
import { canonicalJson } from "../encoding/json.ts";
import { contentInMemory, descriptorOf, type OciContent } from "./content.ts";
import { type Layer, makeLayer } from "./layer.ts";
import { HOST_ARCHITECTURE, type ImageConfig, MEDIA } from "./manifest.ts";
import type { TarEntry } from "./tar.ts";

/** An image for Linux on one architecture. */
export interface Image {
  architecture: string;
  /** Entrypoint, User, Env, Labels and so on, as the OCI specification names them. */
  settings: NonNullable<ImageConfig["config"]>;
  layers: Layer[];
}

/** What a registry or an archive holds for one name. */
interface ImageBundle {
  /** What the name points to: the one image's manifest, or an index of several. */
  root: OciContent;
  /** Those that an index lists. */
  manifests: OciContent[];
  blobs: OciContent[];
}

export const NON_ROOT = "65532:65532";

/** Mozilla's roots as Bun carries them, so that no CA of the building machine gets into an image. */
export function caRoots(): TarEntry {
  return { path: "/etc/ssl/certs/ca-certificates.crt", content: `${rootCertificates.join("\n")}\n` };
}

/** Makes one layer of each list of files, on top of the base if there is one. */
export async function makeImage(
  layers: TarEntry[][],
  settings: Image["settings"] = {},
  base: Image = { architecture: HOST_ARCHITECTURE, settings: {}, layers: [] },
): Promise<Image> {
  const added = await Promise.all(layers.filter((files) => files.length > 0).map(makeLayer));
  return { ...base, settings: { ...base.settings, ...settings }, layers: [...base.layers, ...added] };
}

const document = (mediaType: string, value: object): OciContent =>
  contentInMemory(mediaType, Buffer.from(canonicalJson(value)));

export function configOf({ architecture, settings, layers }: Image): OciContent {
  const rootfs = { type: "layers", diff_ids: layers.map(({ diffId }) => diffId) };
  return document(MEDIA.config, { os: "linux", architecture, config: settings, rootfs });
}

function manifestOf(image: Image): OciContent {
  const parts = { config: descriptorOf(configOf(image)), layers: image.layers.map(descriptorOf) };
  return document(MEDIA.manifest, { schemaVersion: 2, mediaType: MEDIA.manifest, ...parts });
}

export function indexOf(manifests: object[]): OciContent {
  return document(MEDIA.index, { schemaVersion: 2, mediaType: MEDIA.index, manifests });
}

export function bundleImages(images: Image[]): ImageBundle {
  const all = images.flatMap((image) => [...image.layers, configOf(image)]);
  const blobs = [...new Map(all.map((blob) => [blob.digest, blob])).values()];
  const [only, second] = images;
  if (only && !second) return { root: manifestOf(only), manifests: [], blobs };
  const listed = images.map((image) => ({
    ...descriptorOf(manifestOf(image)),
    platform: { os: "linux", architecture: image.architecture },
  }));
  return { root: indexOf(listed), manifests: images.map(manifestOf), blobs };
}
