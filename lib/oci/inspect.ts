import { z } from "zod";
import { WHOLE_DIGEST } from "../core/image.ts";
import { parseOrUndefined, sha256 } from "../core/json.ts";
import { locate } from "./location.ts";
import type { Login } from "./logins.ts";
import { Repository } from "./repository.ts";

export interface InspectOptions {
  ca?: string;
  logins?: Login[];
  signal?: AbortSignal;
  /** Milliseconds for all the requests together. */
  timeout?: number;
}

const MANIFEST_TYPES = [
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.docker.distribution.manifest.v2+json",
].join(", ");
const MAX_INDEX_DEPTH = 3;
const ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch;

const digest = z.string().regex(WHOLE_DIGEST);
const entry = z.object({ digest, platform: z.object({ os: z.string(), architecture: z.string() }).optional() });
const manifest = z.union([z.object({ manifests: z.array(entry) }), z.object({ config: z.object({ digest }) })]);
const imageConfig = z.object({ config: z.object({ Labels: z.record(z.string(), z.string()).nullish() }).nullish() });

function parse<T>(schema: z.ZodType<T>, body: Buffer, what: string): T {
  const { data } = schema.safeParse(parseOrUndefined(body.toString()));
  if (!data) throw new Error(`the registry's answer is not ${what}`);
  return data;
}

/** The image that a Job would most likely run. Attestations stand in an index too, under the platform "unknown". */
function choose(entries: z.infer<typeof entry>[]): string {
  const linux = entries.filter(({ platform }) => !platform || platform.os === "linux");
  const chosen = linux.find(({ platform }) => platform?.architecture === ARCHITECTURE) ?? linux[0];
  if (!chosen) throw new Error("the index has no image for Linux");
  return chosen.digest;
}

async function labelsIn(repository: Repository, version: string, depth = 0): Promise<Record<string, string>> {
  const found = parse(manifest, await repository.read("manifests", version, MANIFEST_TYPES), "an image manifest");
  if ("config" in found)
    return (
      parse(imageConfig, await repository.read("blobs", found.config.digest), "an image's configuration").config
        ?.Labels ?? {}
    );
  if (depth === MAX_INDEX_DEPTH) throw new Error(`the index nests deeper than ${MAX_INDEX_DEPTH} levels`);
  return labelsIn(repository, choose(found.manifests), depth + 1);
}

async function ask<T>(
  image: string,
  { ca, logins = [], signal, timeout = 30_000 }: InspectOptions,
  read: (repository: Repository, version: string) => Promise<T>,
): Promise<T> {
  const location = locate(image);
  const deadline = AbortSignal.timeout(timeout);
  const connection = { ca, signal: signal ? AbortSignal.any([signal, deadline]) : deadline };
  try {
    return await read(new Repository(location, connection, logins), location.version);
  } catch (cause) {
    throw deadline.aborted ? new Error(`${location.host} did not answer within ${timeout / 1000} s`, { cause }) : cause;
  }
}

/** Reads an image's labels from its registry, without any of its layers. */
export function imageLabels(image: string, options: InspectOptions = {}): Promise<Record<string, string>> {
  return ask(image, options, labelsIn);
}

/** The digest that a reference stands for now. It fails if the registry has no such image. */
export function imageDigest(image: string, options: InspectOptions = {}): Promise<string> {
  return ask(image, options, async (repository, version) => {
    const body = await repository.read("manifests", version, MANIFEST_TYPES);
    parse(manifest, body, "an image manifest");
    return WHOLE_DIGEST.test(version) ? version : `sha256:${sha256(body)}`;
  });
}
