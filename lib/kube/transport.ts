import { type FetchOptions, ofetch } from "ofetch";
import { readLimited } from "../io/bounded.ts";
import { retryAfterOf, sleep } from "./backoff.ts";
import { type AuthOptions, KubeCredentials } from "./credentials.ts";
import { ApiError, messageOf, Unreachable } from "./errors.ts";
import { type ApiTarget, proxyOf } from "./kubeconfig.ts";
import { sendRepeated } from "./repeated-headers.ts";

export interface ApiRequest {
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
  onResponse?: (method: ApiRequest["method"], code: number | undefined) => void;
}

const MAX_ATTEMPTS = 10;

/** How long the server asks us to stay away. It says so only when it has not acted on the request. */
function retryAfter(response: Response): number | undefined {
  const delay = response.status === 429 || response.status === 503 ? retryAfterOf(response) : undefined;
  return delay && Math.min(delay, 60_000);
}

export async function responseText(response: Response, maxBytes?: number): Promise<string> {
  if (maxBytes === undefined) return response.text();
  return readLimited(response.body, maxBytes, () => new Error(`the answer is longer than ${maxBytes} bytes`));
}

async function detailOf(response: Response, maxBytes?: number): Promise<string> {
  const text = await responseText(response, maxBytes);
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
  private readonly credentials: KubeCredentials;
  private readonly proxy: string | false | undefined;

  constructor(
    target: ApiTarget,
    private readonly options: TransportOptions,
  ) {
    this.server = target.cluster.server.replace(/\/+$/, "");
    this.credentials = new KubeCredentials(target, options.signal);
    this.proxy = options.direct ? false : proxyOf(target);
  }

  /** Hands a successful response to `consume`, and closes it whatever happens. */
  async exchange<T>(call: ApiRequest, consume: (response: Response) => Promise<T>): Promise<T> {
    const step = `${call.method} ${call.path}`;
    const stop = new AbortController();
    const expire = (): void => stop.abort(new Error(`timed out after ${call.timeout / 1000} s`));
    const cancel = (): void => stop.abort(new Error("cancelled"));
    let timer: Timer | undefined;
    const authenticate = async (): Promise<AuthOptions> => {
      clearTimeout(timer);
      const auth = await unlessAborted(this.credentials.authOptions(), stop.signal);
      timer = setTimeout(expire, call.timeout);
      return auth;
    };
    if (call.signal?.aborted) cancel();
    call.signal?.addEventListener("abort", cancel);
    try {
      const response = await this.respond(call, authenticate, stop.signal);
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

  private async respond(
    call: ApiRequest,
    authenticate: () => Promise<AuthOptions>,
    signal: AbortSignal,
  ): Promise<Response> {
    let auth = await authenticate();
    for (let attempt = 1; ; attempt++) {
      let response: Response | undefined;
      try {
        response = await this.send(call, auth, signal);
      } finally {
        this.options.onResponse?.(call.method, response?.status);
      }
      const stale = response.status === 401 && attempt === 1;
      const delay = stale ? 0 : retryAfter(response);
      if (delay === undefined || attempt === MAX_ATTEMPTS) return response;
      await response.body?.cancel();
      await sleep(delay, signal);
      if (!stale) continue;
      this.credentials.forget(auth);
      auth = await authenticate();
    }
  }

  private send(call: ApiRequest, auth: AuthOptions, signal: AbortSignal): Promise<Response> {
    if (call.method !== "GET" && this.options.mayWrite?.() === false) throw new Error("this process is not the leader");
    const outgoing = {
      method: call.method,
      body: call.body === undefined ? undefined : JSON.stringify(call.body),
      headers: {
        ...auth.headers,
        "user-agent": this.options.userAgent,
        accept: call.accept ?? "application/json",
        "content-type": call.contentType ?? "application/json",
      },
      signal,
    };
    // ofetch passes Bun's own options on, though its types lack them. Bun would end an idle watch after 300 s.
    const bunOptions = { tls: auth.tls, proxy: this.proxy, timeout: false } as unknown as FetchOptions<"stream">;
    const withRepeated = (url: string): Promise<Response> => sendRepeated(new URL(url), outgoing, auth, this.proxy);
    const client =
      Object.keys(auth.repeated).length > 0 ? ofetch.create({}, { fetch: withRepeated as typeof fetch }) : ofetch;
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
