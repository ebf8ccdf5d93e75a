import { sleep } from "../../kube/backoff.ts";

const DAY = 24 * 3_600_000;

/** Wakes a loop. A ring while the loop is at work ends its next wait at once. */
export class Bell {
  private rung = new AbortController();

  ring(): void {
    this.rung.abort();
  }

  async wait(signal: AbortSignal, atMost = DAY): Promise<void> {
    await sleep(Math.min(atMost, DAY), AbortSignal.any([signal, this.rung.signal]));
    this.rung = new AbortController();
  }
}
