import { type FetchContext, type FetchOptions, ofetch } from "ofetch";
import { backoff, retryAfterDelay, retryAfterOf } from "../kube/backoff.ts";

const RETRIES = 5;
const FIRST_DELAY = 500;
const MAX_DELAY = 60_000;
/** ofetch counts a request with no response as a 500. */
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];
/** Other network errors, such as a wrong name, port or certificate, would only happen again. */
const TRANSIENT_ERRORS = ["ECONNRESET", "EPIPE", "ETIMEDOUT"];

export type RegistryFetchOptions = FetchOptions<"stream"> & { maxRetryDelay?: number };

function retryIf(transient: boolean, context: FetchContext): Promise<void> {
  const { retry, maxRetryDelay = MAX_DELAY } = context.options as RegistryFetchOptions;
  const asked = context.response && retryAfterOf(context.response);
  const delay = asked ?? backoff(RETRIES - Number(retry) + 1, FIRST_DELAY, Infinity);
  return retryAfterDelay(context, transient && delay <= maxRetryDelay ? delay : undefined);
}

/** The HTTP client of registries and their token services. Its caller follows redirects. */
export const registryFetch = ofetch.create({
  redirect: "manual",
  responseType: "stream",
  retry: RETRIES,
  retryStatusCodes: TRANSIENT_STATUSES,
  onRequestError: (context) =>
    retryIf(TRANSIENT_ERRORS.includes(String((context.error as NodeJS.ErrnoException).code)), context),
  onResponseError: (context) => retryIf(TRANSIENT_STATUSES.includes(context.response.status), context),
});
