import { type $Fetch, type FetchContext, FetchError, type FetchOptions, ofetch } from "ofetch";
import { readLimited } from "../io/bounded.ts";
import { retryAfterDelay, retryAfterOf } from "./backoff.ts";
import { type AuthOptions, KubeCredentials } from "./credentials.ts";
import { ApiError, messageOf, Unreachable } from "./errors.ts";
import { type ApiTarget, proxyOf } from "./kubeconfig.ts";
import { type OutgoingRequest, sendRepeated } from "./repeated-headers.ts";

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
  /** The largest response that is read, other than a stream. */
  maxBytes?: number;
  /** Ignore the proxy settings of the environment. */
  direct?: boolean;
  /** Checked right before anything but a GET is sent. */
  mayWrite?: () => boolean;
  /** Called for every attempt, with no code if there was no response. */
  onResponse?: (method: ApiRequest["method"], code: number | undefined) => void;
}

const RETRIES = 9;
const MAX_RETRY_DELAY = 60_000;

/** What the attempts of one request share. ofetch carries options that it does not know from one to the next. */
interface Attempts {
  /** Unset when the next attempt has to authenticate. */
  auth?: AuthOptions;
  authenticate(): Promise<AuthOptions>;
}

const attemptsOf = (options: object): Attempts => (options as { attempts: Attempts }).attempts;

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
  private readonly http: $Fetch;

  constructor(
    target: ApiTarget,
    private readonly options: TransportOptions,
  ) {
    this.server = target.cluster.server.replace(/\/+$/, "");
    this.credentials = new KubeCredentials(target, options.signal);
    this.proxy = options.direct ? false : proxyOf(target);
    const report = ({ options: { method }, response }: FetchContext): void =>
      options.onResponse?.(method as ApiRequest["method"], response?.status);
    this.http = ofetch.create(
      {
        responseType: "stream",
        retry: RETRIES,
        // With these the server has not acted on the request, so even a write may be sent again.
        retryStatusCodes: [401, 429, 503],
        async onRequest(context) {
          const attempts = attemptsOf(context.options);
          attempts.auth ??= await attempts.authenticate();
        },
        onRequestError: report,
        onResponse: report,
        onResponseError: (context) => retryAfterDelay(context, this.retryDelay(context)),
      },
      { fetch: this.send.bind(this) as unknown as typeof fetch },
    );
  }

  /** Hands a successful response to `consume`, and closes it whatever happens. */
  async exchange<T>(call: ApiRequest, consume: (response: Response) => Promise<T>): Promise<T> {
    const step = `${call.method} ${call.path}`;
    const stop = new AbortController();
    const expire = (): void => stop.abort(new Error(`timed out after ${call.timeout / 1000} s`));
    const cancel = (): void => stop.abort(new Error("cancelled"));
    // ofetch ignores its own timeout when it is given a signal, and that would not cover the body.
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
      const response = await this.http
        .raw(this.server + call.path, {
          method: call.method,
          query: call.query,
          body: call.body === undefined ? undefined : JSON.stringify(call.body),
          headers: {
            "user-agent": this.options.userAgent,
            accept: call.accept ?? "application/json",
            "content-type": call.contentType ?? "application/json",
          },
          signal: stop.signal,
          attempts: { authenticate },
        } as FetchOptions)
        .catch((error) => (error instanceof FetchError && error.response) || Promise.reject(error));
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

  /** A first 401 is retried with fresh credentials, and a 429 or 503 only if it has a Retry-After. */
  private retryDelay({ options, response }: FetchContext & { response: Response }): number | undefined {
    if (response.status === 401 && options.retry === RETRIES) {
      const attempts = attemptsOf(options);
      this.credentials.forget(attempts.auth as AuthOptions);
      attempts.auth = undefined;
      return 0;
    }
    const delay = response.status === 429 || response.status === 503 ? retryAfterOf(response) : undefined;
    return delay && Math.min(delay, MAX_RETRY_DELAY);
  }

  private send(url: string, init: Omit<OutgoingRequest, "headers"> & { headers: Headers }): Promise<Response> {
    const { method, body, signal } = init;
    if (method !== "GET" && this.options.mayWrite?.() === false) throw new Error("this process is not the leader");
    const auth = attemptsOf(init).auth as AuthOptions;
    const outgoing = { method, body, signal, headers: { ...auth.headers, ...Object.fromEntries(init.headers) } };
    if (Object.keys(auth.repeated).length > 0) return sendRepeated(new URL(url), outgoing, auth, this.proxy);
    // Bun would end an idle watch after 300 s.
    const options = { ...outgoing, redirect: "error", tls: auth.tls, proxy: this.proxy, timeout: false };
    return fetch(url, options as RequestInit);
  }
}
