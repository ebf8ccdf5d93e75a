import { hasCode, messageOf } from "../kube/errors.ts";
import type { Informer } from "../kube/informer.ts";
import { type Worker, WorkQueue } from "../kube/queue.ts";
import type { KubeObject } from "../kube/resource.ts";
import { plainLogger } from "../term/logger.ts";

interface Controller {
  informers: Pick<Informer<KubeObject>, "run" | "synced">[];
  work: Worker;
  signal: AbortSignal;
}

const log = plainLogger();

export function logError(error: unknown): void {
  log.error(`${new Date().toISOString()} ${messageOf(error)}`);
}

/** Runs one of the sandbox's small controllers, which log only errors. */
export async function runController(
  { informers, work, signal }: Controller,
  wire: (queue: WorkQueue) => void,
): Promise<void> {
  const report = (error: unknown): void => {
    if (!hasCode(error, 404, 409)) logError(error);
  };
  const queue = new WorkQueue({ concurrency: 16, work, onError: (_key, error) => report(error) });
  wire(queue);
  const watching = Promise.all(informers.map((informer) => informer.run(signal, report)));
  await Promise.race([Promise.all(informers.map(({ synced }) => synced)), watching]);
  await Promise.all([queue.run(signal), watching]);
}
