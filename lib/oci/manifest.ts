import { buffer } from "node:stream/consumers";
import { z } from "zod";
import { IMAGE_LABEL } from "../api/contract.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import { WHOLE_DIGEST } from "../workspace/inputs/image.ts";
import type { Chunks } from "./content.ts";

export const MEDIA = {
  index: "application/vnd.oci.image.index.v1+json",
  manifest: "application/vnd.oci.image.manifest.v1+json",
  config: "application/vnd.oci.image.config.v1+json",
  layer: "application/vnd.oci.image.layer.v1.tar+gzip",
} as const;

export const MANIFEST_TYPES = [
  MEDIA.index,
  MEDIA.manifest,
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.docker.distribution.manifest.v2+json",
].join(", ");

export const HOST_ARCHITECTURE: string = process.arch === "x64" ? "amd64" : process.arch;
export const MAX_MANIFEST_BYTES = 4 * 1024 * 1024;
const MAX_INDEX_DEPTH = 3;

/** A registry's repository, or an archive. What is asked for by digest is checked against it. */
export interface ImageStore {
  /** What an error calls something that it has read. */
  readonly noun: string;
  manifest(version: string): Promise<Buffer>;
  blob(digest: string, limit?: number): Promise<Chunks>;
}

const digest = z.string().regex(WHOLE_DIGEST);
const entry = z.object({ digest, platform: z.object({ os: z.string(), architecture: z.string() }).optional() });
const imageManifest = z.object({
  config: z.object({ digest }),
  layers: z.array(z.object({ mediaType: z.string(), digest, size: z.int().nonnegative() })).nullish(),
});
export const anyManifest = z.union([z.object({ manifests: z.array(entry) }), imageManifest]);
const imageConfig = z.object({
  architecture: z.string().optional(),
  config: z.looseObject({ Labels: z.record(z.string(), z.string()).nullish(), User: z.string().nullish() }).nullish(),
  rootfs: z.object({ diff_ids: z.array(digest).nullish() }).optional(),
});
export type ImageConfig = z.infer<typeof imageConfig>;

export function parseDocument<T>({ noun }: ImageStore, schema: z.ZodType<T>, body: Buffer, what: string): T {
  const { data } = schema.safeParse(parseOrUndefined(body.toString()));
  if (!data) throw new Error(`${noun} is not ${what}`);
  return data;
}

/** The image that a Job would most likely run. Attestations stand in an index too, under the platform "unknown". */
function choose(entries: z.infer<typeof entry>[], architecture: string): string {
  const linux = entries.filter(({ platform }) => !platform || platform.os === "linux");
  const chosen = linux.find(({ platform }) => platform?.architecture === architecture) ?? linux[0];
  if (!chosen) throw new Error("the index has no image for Linux");
  return chosen.digest;
}

/** Follows indexes down to one image. */
export async function findManifest(
  store: ImageStore,
  version: string,
  architecture = HOST_ARCHITECTURE,
  depth = 0,
): Promise<z.infer<typeof imageManifest>> {
  const found = parseDocument(store, anyManifest, await store.manifest(version), "an image manifest");
  if ("config" in found) return found;
  if (depth === MAX_INDEX_DEPTH) throw new Error(`the index nests deeper than ${MAX_INDEX_DEPTH} levels`);
  return findManifest(store, choose(found.manifests, architecture), architecture, depth + 1);
}

export async function readConfig(store: ImageStore, digest: string): Promise<ImageConfig> {
  return parseDocument(store, imageConfig, await buffer(await store.blob(digest)), "an image's configuration");
}

/** The configuration of the image that a tag or digest names. */
export async function findConfig(store: ImageStore, version: string): Promise<ImageConfig> {
  return readConfig(store, (await findManifest(store, version)).config.digest);
}

/** Whether layers were added to a module's image. Its labels are inherited then, and may describe another module. */
export function isExtended({ config, rootfs }: ImageConfig): boolean {
  const described = config?.Labels?.[IMAGE_LABEL.moduleLayer];
  return described !== undefined && described !== rootfs?.diff_ids?.at(-1);
}
