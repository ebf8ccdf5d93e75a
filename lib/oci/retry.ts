import type { FetchContext, FetchOptions } from "ofetch";
import { backoff, retryAfterOf, sleep } from "../kube/backoff.ts";

const RETRIES = 5;
const FIRST_WAIT = 500;
/** ofetch counts a request with no answer as a 500. */
const PASSING = [408, 429, 500, 502, 503, 504];
/** A wrong name, port or certificate stays wrong. */
const BROKEN_OFF = ["ECONNRESET", "EPIPE", "ETIMEDOUT"];

/** ofetch's options for sending a request again. Its own wait could not be interrupted, so the hooks do the waiting. */
export function retrying(longestWait = 60_000, signal?: AbortSignal): FetchOptions<"stream"> {
  async function wait({ options, response }: FetchContext<unknown, "stream">, passing: boolean): Promise<void> {
    const left = Number(options.retry);
    const delay = (response && retryAfterOf(response)) ?? backoff(RETRIES - left + 1, FIRST_WAIT, Infinity);
    if (!passing || left === 0 || delay > longestWait) {
      options.retry = false;
      return;
    }
    await response?.body?.cancel();
    await sleep(delay, signal);
  }
  return {
    retry: RETRIES,
    retryStatusCodes: PASSING,
    onRequestError: (context) =>
      wait(context, BROKEN_OFF.includes(String((context.error as NodeJS.ErrnoException).code))),
    onResponseError: (context) => wait(context, PASSING.includes(context.response.status)),
  };
}
