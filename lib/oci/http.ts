import { Readable } from "node:stream";
import { getCACertificates } from "node:tls";
import { type FetchOptions, ofetch } from "ofetch";
import { messageOf } from "../kube/errors.ts";
import type { Chunks, Content } from "./content.ts";
import { MAX_DOCUMENT_BYTES } from "./manifest.ts";

export interface Connection {
  /** Roots to trust beside the usual ones. */
  ca?: string;
  signal?: AbortSignal;
}

export interface Question {
  method?: string;
  headers?: Record<string, string>;
  body?: Content;
  /** How many bytes the answer may have. */
  limit?: number;
}

export interface Answer {
  /** Where the redirects ended. */
  url: URL;
  status: number;
  headers: Headers;
  /** Empty unless the request succeeded. */
  body: Chunks;
}

const MAX_REDIRECTS = 5;

export function isLoopback({ hostname }: URL): boolean {
  return hostname === "localhost" || hostname === "[::1]" || /^127(\.\d+){3}$/.test(hostname);
}

/** Plain HTTP is for a registry on this machine, and only from one. */
export function checkNext(from: URL, next: URL): URL {
  if (next.protocol === "https:" || (from.protocol === "http:" && next.protocol === "http:" && isLoopback(next)))
    return next;
  throw new Error(`${from.host} points to ${next.protocol}//${next.host}, which is not HTTPS`);
}

async function* bounded(body: Chunks | null, url: URL, limit = MAX_DOCUMENT_BYTES): Chunks {
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > limit) throw new Error(`${url.host} sent more than ${limit} bytes`);
    yield chunk;
  }
}

async function send({ ca, signal }: Connection, url: URL, { method, headers, body }: Question): Promise<Response> {
  // ofetch passes Bun's tls option on, though its types lack it.
  const trust = (ca ? { tls: { ca: [...getCACertificates(), ca] } } : {}) as FetchOptions<"stream">;
  try {
    return await ofetch.raw(url.href, {
      ...trust,
      method,
      // With its length, a streamed body is not sent in the chunked encoding, which some registries refuse.
      headers: { ...headers, ...(body && { "content-type": body.mediaType, "content-length": `${body.size}` }) },
      body: body && Readable.toWeb(body.read()),
      signal,
      redirect: "manual",
      retry: false,
      ignoreResponseError: true,
      responseType: "stream",
    });
  } catch (error) {
    // ofetch's own message repeats the URL, whose query may be a signed link.
    throw new Error(`${url.host}: ${messageOf((error as Error).cause ?? error)}`, { cause: error });
  }
}

/** Follows redirects, and shows its authorization only to the origin that it was meant for. */
export async function request(
  connection: Connection,
  first: URL,
  question: Question,
  authorization?: string,
): Promise<Answer> {
  for (let url = first, hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const shown = authorization && url.origin === first.origin && { authorization };
    const response = await send(connection, url, { ...question, headers: { ...question.headers, ...shown } });
    const { status, headers } = response;
    if (response.ok) return { url, status, headers, body: bounded(response.body, url, question.limit) };
    await response.body?.cancel();
    const location = status >= 300 && status < 400 && headers.get("location");
    if (!location) return { url, status, headers, body: bounded(null, url) };
    url = checkNext(url, new URL(location, url));
  }
  throw new Error(`${first.host} redirects more than ${MAX_REDIRECTS} times`);
}
