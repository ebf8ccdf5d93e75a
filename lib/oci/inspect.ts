import { sha256 } from "../encoding/json.ts";
import { parseImage, WHOLE_DIGEST } from "../workspace/inputs/image.ts";
import { locateImage } from "./location.ts";
import type { Login } from "./logins.ts";
import type { ImageConfig } from "./manifest.ts";
import { anyManifest, findConfig, parseDocument } from "./manifest.ts";
import { Repository } from "./repository.ts";

export interface InspectOptions {
  ca?: string;
  logins?: Login[];
  signal?: AbortSignal;
  /** Milliseconds for all the requests together. */
  timeout?: number;
}

/** Callers retry later, and a longer delay would end as a timeout that hides the registry's error. */
const MAX_RETRY_DELAY = 2000;

const PULL_SECRETS = {
  actions: "pull",
  wrong: "the login in the pull secrets",
  absent: "access without a pull secret",
} as const;

async function ask<T>(
  image: string,
  { ca, logins = [], signal, timeout = 30_000 }: InspectOptions,
  read: (repository: Repository, version: string) => Promise<T>,
): Promise<T> {
  const location = locateImage(image);
  const deadline = AbortSignal.timeout(timeout);
  const connection = {
    ca,
    maxRetryDelay: MAX_RETRY_DELAY,
    signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
  };
  try {
    return await read(
      new Repository(location, connection, { ...PULL_SECRETS, logins: (otherHost) => (otherHost ? [] : logins) }),
      location.version,
    );
  } catch (cause) {
    throw deadline.aborted ? new Error(`${location.host} did not answer within ${timeout / 1000} s`, { cause }) : cause;
  }
}

/** Reads an image's labels from its registry, without any of its layers. */
export function imageLabels(image: string, options: InspectOptions = {}): Promise<Record<string, string>> {
  return ask(image, options, async (repository, version) => {
    return (await findConfig(repository, version)).config?.Labels ?? {};
  });
}

/** An image's configuration, unless it still has the digest that is `known`. That takes only a HEAD request to tell. */
export function changedConfig(
  image: string,
  known: string | undefined,
  options: InspectOptions,
): Promise<{ digest?: string; config: ImageConfig } | undefined> {
  return ask(image, options, async (repository, version) => {
    const digest = WHOLE_DIGEST.test(version) ? version : await repository.digestOf(version);
    if (digest && digest === known) return undefined;
    return { digest, config: await findConfig(repository, digest ?? version) };
  });
}

/** The digest that a reference stands for now. It fails if the registry has no such image. */
export function imageDigest(image: string, options: InspectOptions = {}): Promise<string> {
  return ask(image, options, async (repository, version) => {
    const announced = await repository.digestOf(version);
    if (announced) return WHOLE_DIGEST.test(version) ? version : announced;
    const body = await repository.manifest(version);
    parseDocument(repository, anyManifest, body, "an image manifest");
    return WHOLE_DIGEST.test(version) ? version : `sha256:${sha256(body)}`;
  });
}

/** The reference with its digest. The tag stays, for people and for locators that have a field for it. */
export async function withDigest(image: string, options: InspectOptions): Promise<string> {
  const digest = await imageDigest(image, options);
  return parseImage(image).digest ? image : `${image}@${digest}`;
}
