import { createReadStream, mkdirSync } from "node:fs";
import { dirname, posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { writeStreamAtomic } from "../io/atomic-write.ts";
import { messageOf } from "../kube/errors.ts";
import { CHUNK_BYTES, type Chunks, descriptorOf, verified } from "./content.ts";
import { bundleImages, configOf, type Image, indexOf } from "./image.ts";
import { locateImage } from "./location.ts";
import { type ImageStore, MAX_MANIFEST_BYTES } from "./manifest.ts";
import { readTar, type TarEntry, writeTar } from "./tar.ts";

/** What an archive's store takes in place of a tag. */
export const ARCHIVE_INDEX = "index.json";

const pathOf = ({ digest }: { digest: string }): string => `blobs/${digest.replace(":", "/")}`;

/** Writes an OCI archive that carries the image's name, and returns the image's digest. */
export async function writeArchive(file: string, name: string, images: Image[]): Promise<string> {
  const { host, repository, version } = locateImage(name);
  const fullName = `${host}/${repository}:${version}`;
  const { root, manifests, blobs } = bundleImages(images);
  const annotations = { "io.containerd.image.name": fullName, "org.opencontainers.image.ref.name": version };
  // Docker and crane read this in place of the index. It knows no platforms, so it names only the first image.
  const forDocker = images
    .slice(0, 1)
    .map((image) => ({ Config: pathOf(configOf(image)), RepoTags: [fullName], Layers: image.layers.map(pathOf) }));
  const entries: TarEntry[] = [
    { path: "oci-layout", content: JSON.stringify({ imageLayoutVersion: "1.0.0" }) },
    { path: ARCHIVE_INDEX, blob: indexOf([{ ...descriptorOf(root), annotations }]) },
    { path: "manifest.json", content: JSON.stringify(forDocker) },
    ...[root, ...manifests, ...blobs].map((blob) => ({ path: pathOf(blob), blob })),
  ];
  mkdirSync(dirname(file), { recursive: true });
  try {
    await writeStreamAtomic(file, writeTar(entries));
  } catch (cause) {
    throw new Error(`cannot write ${file}: ${messageOf(cause)}`, { cause });
  }
  return root.digest;
}

export async function openArchive(file: string): Promise<ImageStore> {
  const places = new Map<string, { start: number; size: number }>();
  try {
    for await (const { header, start } of readTar(createReadStream(file, { highWaterMark: CHUNK_BYTES })))
      places.set(posix.normalize(header.name), { start, size: header.size });
  } catch (cause) {
    throw new Error(`it is not a whole, uncompressed tar file (${messageOf(cause)})`, { cause });
  }
  async function read(version: string, limit = MAX_MANIFEST_BYTES): Promise<Chunks> {
    const path = version === ARCHIVE_INDEX ? version : pathOf({ digest: version });
    const place = places.get(path);
    if (!place) throw new Error(`it is not a whole OCI archive: it has no ${path}`);
    if (place.size > limit) throw new Error(`its ${path} has more than ${limit} bytes`);
    return verified(
      version,
      Bun.file(file)
        .slice(place.start, place.start + place.size)
        .stream(),
    );
  }
  return { noun: "an entry of the archive", manifest: async (version) => buffer(await read(version)), blob: read };
}
