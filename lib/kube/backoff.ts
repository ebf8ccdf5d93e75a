import type { FetchContext } from "ofetch";

/** Resolves after the time, or as soon as the signal aborts. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
  });
}

/** The delay after the given number of failures in a row. */
export function backoff(failures: number, base: number, cap: number): number {
  return Math.min(cap, base * 2 ** Math.max(0, failures - 1));
}

/** The milliseconds that a response's Retry-After asks for. */
export function retryAfterOf({ headers }: Response): number | undefined {
  const header = headers.get("retry-after") ?? "";
  const delay = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(delay) ? undefined : Math.max(0, delay);
}

/**
 * For ofetch's error hooks: waits before ofetch retries the request, or with no delay keeps it from retrying.
 * ofetch's own retryDelay cannot be interrupted.
 */
export async function retryAfterDelay({ options, response }: FetchContext, delay: number | undefined): Promise<void> {
  if (delay === undefined) options.retry = false;
  if (delay === undefined || !options.retry) return;
  await response?.body?.cancel();
  await sleep(delay, options.signal ?? undefined);
}
