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

/** Yields to timers and sockets, which a chain of resolved promises never does. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

const ITEMS_IN_A_TURN = 100;

/** For a loop over a fleet, which would block the event loop if it never had to wait. */
export async function* inTurns<T>(items: Iterable<T>): AsyncGenerator<T> {
  let count = 0;
  for (const item of items) {
    yield item;
    if (++count % ITEMS_IN_A_TURN === 0) await nextTurn();
  }
}

let lastTurn = Promise.resolve();

/** A turn of the event loop that no other caller shares, so that answers which arrive together do not block it. */
export function ownTurn(): Promise<void> {
  lastTurn = lastTurn.then(nextTurn);
  return lastTurn;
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
