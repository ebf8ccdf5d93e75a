import { type FetchOptions, ofetch } from "ofetch";
import { askedDelay, sleep } from "./backoff.ts";
import { Credentials, type Proof } from "./credentials.ts";
import { ApiError, messageOf, Unreachable } from "./errors.ts";
import { proxyOf, type Target } from "./kubeconfig.ts";
import { sendRepeated } from "./repeated-headers.ts";

export interface Call {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  /** Covers retries and the body, but not the wait for an exec plugin. */
  timeout: number;
  signal?: AbortSignal;
}

export interface TransportOptions {
  userAgent: string;
  /** Cancels every request, present and future, and ends an exec plugin. */
  signal?: AbortSignal;
  /** The longest answer that is read, other than a stream. */
  maxBytes?: number;
  /** Ignore the proxy settings of the environment. */
  direct?: boolean;
  /** Asked right before anything but a GET is sent. */
  mayWrite?: () => boolean;
  /** Told of every attempt, with no code when no answer came. */
  onAnswer?: (method: Call["method"], code: number | undefined) => void;
}

const MAX_ATTEMPTS = 10;

/** How long the server asks us to stay away. It says so only when it has not acted on the request. */
function retryAfter(response: Response): number | undefined {
  const delay = response.status === 429 || response.status === 503 ? askedDelay(response) : undefined;
  return delay && Math.min(delay, 60_000);
}

export async function textOf(response: Response, maxBytes?: number): Promise<string> {
  if (maxBytes === undefined) return response.text();
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new Error(`the answer is longer than ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

async function detailOf(response: Response, maxBytes?: number): Promise<string> {
  const text = await textOf(response, maxBytes);
  try {
    return String(JSON.parse(text).message ?? response.statusText);
  } catch {
    return text.trim().slice(0, 200) || response.statusText;
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(signal.reason);
    signal.addEventListener("abort", () => reject(signal.reason), { once: true });
    work.then(resolve, reject);
  });
}

/** Authenticated HTTP exchanges with one API server. */
export class Transport {
  readonly server: string;
  private readonly credentials: Credentials;
  private readonly proxy: string | false | undefined;

  constructor(
    target: Target,
    private readonly options: TransportOptions,
  ) {
    this.server = target.cluster.server.replace(/\/+$/, "");
    this.credentials = new Credentials(target, options.signal);
    this.proxy = options.direct ? false : proxyOf(target);
  }

  /** Hands a successful response to `consume`, and closes it whatever happens. */
  async exchange<T>(call: Call, consume: (response: Response) => Promise<T>): Promise<T> {
    const step = `${call.method} ${call.path}`;
    const stop = new AbortController();
    const expire = (): void => stop.abort(new Error(`timed out after ${call.timeout / 1000} s`));
    const cancel = (): void => stop.abort(new Error("cancelled"));
    let timer: Timer | undefined;
    const prove = async (): Promise<Proof> => {
      clearTimeout(timer);
      const proof = await unlessAborted(this.credentials.proof(), stop.signal);
      timer = setTimeout(expire, call.timeout);
      return proof;
    };
    if (call.signal?.aborted) cancel();
    call.signal?.addEventListener("abort", cancel);
    try {
      const response = await this.respond(call, prove, stop.signal);
      if (!response.ok) throw new ApiError(response.status, await detailOf(response, this.options.maxBytes), step);
      return await consume(response);
    } catch (error) {
      const cause = stop.signal.aborted ? stop.signal.reason : error;
      cancel();
      if (error instanceof ApiError) throw error;
      // ofetch wraps the failure in one that repeats the URL.
      const root = cause instanceof Error && cause.name === "FetchError" ? (cause.cause ?? cause) : cause;
      throw new Unreachable(messageOf(root), step, cause);
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener("abort", cancel);
    }
  }

  private async respond(call: Call, prove: () => Promise<Proof>, signal: AbortSignal): Promise<Response> {
    let proof = await prove();
    for (let attempt = 1; ; attempt++) {
      let response: Response | undefined;
      try {
        response = await this.send(call, proof, signal);
      } finally {
        this.options.onAnswer?.(call.method, response?.status);
      }
      const stale = response.status === 401 && attempt === 1;
      const delay = stale ? 0 : retryAfter(response);
      if (delay === undefined || attempt === MAX_ATTEMPTS) return response;
      await response.body?.cancel();
      await sleep(delay, signal);
      if (!stale) continue;
      this.credentials.forget(proof);
      proof = await prove();
    }
  }

  private send(call: Call, proof: Proof, signal: AbortSignal): Promise<Response> {
    if (call.method !== "GET" && this.options.mayWrite?.() === false) throw new Error("this process is not the leader");
    const outgoing = {
      method: call.method,
      body: call.body === undefined ? undefined : JSON.stringify(call.body),
      headers: {
        ...proof.headers,
        "user-agent": this.options.userAgent,
        accept: call.accept ?? "application/json",
        "content-type": call.contentType ?? "application/json",
      },
      signal,
    };
    // ofetch passes Bun's own options on, though its types lack them. Bun would end an idle watch after 300 s.
    const bunOptions = { tls: proof.tls, proxy: this.proxy, timeout: false } as unknown as FetchOptions<"stream">;
    const withRepeated = (url: string): Promise<Response> => sendRepeated(new URL(url), outgoing, proof, this.proxy);
    const client =
      Object.keys(proof.repeated).length > 0 ? ofetch.create({}, { fetch: withRepeated as typeof fetch }) : ofetch;
    return client.raw(this.server + call.path, {
      ...bunOptions,
      ...outgoing,
      query: call.query,
      retry: false,
      redirect: "error",
      ignoreResponseError: true,
      responseType: "stream",
    });
  }
}
