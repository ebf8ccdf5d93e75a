const ITEMS_IN_A_TURN = 100;

/** Yields to timers and sockets, which a chain of resolved promises never does. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

/** For a loop over a fleet, which would block the event loop if it never had to wait. */
export async function* inTurns<T>(items: Iterable<T>): AsyncGenerator<T> {
  let count = 0;
  for (const item of items) {
    yield item;
    if (++count % ITEMS_IN_A_TURN === 0) await nextTurn();
  }
}

/** One for the process, like the event loop itself. */
let lastTurn = Promise.resolve();

/** A turn of the event loop that no other caller shares, so that answers which arrive together do not block it. */
export function ownTurn(): Promise<void> {
  lastTurn = lastTurn.then(nextTurn);
  return lastTurn;
}
