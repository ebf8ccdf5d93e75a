import { Readable } from "node:stream";
import { getCACertificates } from "node:tls";
import { FetchError } from "ofetch";
import { limitBytes } from "../io/bounded.ts";
import { messageOf } from "../kube/errors.ts";
import { isLoopback } from "../kube/loopback.ts";
import type { Chunks, OciContent } from "./content.ts";
import { MAX_MANIFEST_BYTES } from "./manifest.ts";
import { registryErrorIn } from "./registry-error.ts";
import type { RegistryFetchOptions } from "./retry.ts";
import { registryFetch } from "./retry.ts";

export interface HttpOptions {
  /** Roots to trust beside the usual ones. */
  ca?: string;
  signal?: AbortSignal;
  /** The longest wait before a request is sent again, in milliseconds. */
  maxRetryDelay?: number;
}

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: OciContent;
  /** How many bytes the response may have. */
  limit?: number;
}

export interface HttpResponse {
  /** Where the redirects ended. */
  url: URL;
  status: number;
  headers: Headers;
  /** Empty unless the request succeeded. */
  body: Chunks;
  /** Why it failed, if the registry says so. */
  detail?: string;
  /** Whether the request was sent more than once. */
  retried: boolean;
}

const MAX_REDIRECTS = 5;
const MAX_ERROR_BYTES = 64 * 1024;

/** For the end of an error's message. */
export const detailSuffix = ({ detail }: Pick<HttpResponse, "detail">): string => (detail ? ` (${detail})` : "");

/** Plain HTTP is for a registry on this machine, and only from one. */
export function requireSecure(from: URL, next: URL): URL {
  if (next.protocol === "https:" || (from.protocol === "http:" && next.protocol === "http:" && isLoopback(next)))
    return next;
  throw new Error(`${from.host} points to ${next.protocol}//${next.host}, which is not HTTPS`);
}

function bounded(body: Chunks | null, url: URL, limit = MAX_MANIFEST_BYTES): Chunks {
  return limitBytes(body, limit, () => new Error(`${url.host} sent more than ${limit} bytes`));
}

async function send(
  { ca, signal, maxRetryDelay }: HttpOptions,
  url: URL,
  { method, headers, body }: HttpRequest,
): Promise<{ response: Response; retried: boolean }> {
  // ofetch passes Bun's own options on, though its types lack them. Go trusts an intermediate CA that it is given.
  const clientOptions = {
    maxRetryDelay,
    ...(ca && { tls: { ca: [...getCACertificates(), ca], allowPartialTrustChain: true } }),
    ...(isLoopback(url) && { proxy: false }),
  } as RegistryFetchOptions;
  let attempts = 0;
  const response = await registryFetch
    .raw(url.href, {
      ...clientOptions,
      method,
      // With its length, a streamed body is not sent in the chunked encoding, which some registries refuse.
      headers: { ...headers, ...(body && { "content-type": body.mediaType, "content-length": `${body.size}` }) },
      onRequest({ options }) {
        attempts++;
        // A stream can be sent only once.
        options.body = body && Readable.toWeb(body.read());
      },
      signal,
    })
    .catch((error: Error) => {
      if (error instanceof FetchError && error.response) return error.response;
      // ofetch's own message repeats the URL, whose query may be a signed link.
      throw new Error(`${url.host}: ${messageOf(error.cause ?? error)}`, { cause: error });
    });
  return { response, retried: attempts > 1 };
}

/** Follows redirects, and sends each origin only its own authorization. */
export async function registryRequest(
  connection: HttpOptions,
  first: URL,
  outgoing: HttpRequest,
  authorizations: ReadonlyMap<string, string> = new Map(),
): Promise<HttpResponse> {
  for (let url = first, hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const authorization = authorizations.get(url.origin);
    const sent = { ...outgoing, headers: { ...outgoing.headers, ...(authorization && { authorization }) } };
    const { response, retried } = await send(connection, url, sent);
    const { status, headers } = response;
    const answer = { url, status, headers, retried };
    if (response.ok) return { ...answer, body: bounded(response.body, url, outgoing.limit) };
    const location = status < 400 && headers.get("location");
    if (!location) {
      const detail = await registryErrorIn(bounded(response.body, url, MAX_ERROR_BYTES), authorization);
      return { ...answer, body: bounded(null, url), detail };
    }
    await response.body?.cancel();
    url = requireSecure(url, new URL(location, url));
  }
  throw new Error(`${first.host} redirects more than ${MAX_REDIRECTS} times`);
}
