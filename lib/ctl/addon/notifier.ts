import { sleep } from "../../kube/backoff.ts";

const DAY = 24 * 3_600_000;

/** Wakes a loop. A notification while the loop is busy ends its next wait at once. */
export class Notifier {
  private notified = new AbortController();

  notify(): void {
    this.notified.abort();
  }

  async wait(signal: AbortSignal, atMost = DAY): Promise<void> {
    await sleep(Math.min(atMost, DAY), AbortSignal.any([signal, this.notified.signal]));
    this.notified = new AbortController();
  }
}
