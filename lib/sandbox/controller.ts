import { hasCode, messageOf } from "../kube/errors.ts";
import type { Informer } from "../kube/informer.ts";
import { type Worker, WorkQueue } from "../kube/queue.ts";
import type { KubeObject } from "../kube/resource.ts";

interface Controller {
  informers: Pick<Informer<KubeObject>, "run" | "synced">[];
  work: Worker;
  signal: AbortSignal;
}

/** Runs one of the sandbox's small controllers, which report only trouble. */
export async function runController(
  { informers, work, signal }: Controller,
  wire: (queue: WorkQueue) => void,
): Promise<void> {
  const complain = (error: unknown): void => {
    if (!hasCode(error, 404, 409)) console.error(`${new Date().toISOString()} ${messageOf(error)}`);
  };
  const queue = new WorkQueue({ concurrency: 16, work, onError: (_key, error) => complain(error) });
  wire(queue);
  const watching = Promise.all(informers.map((informer) => informer.run(signal, complain)));
  await Promise.race([Promise.all(informers.map(({ synced }) => synced)), watching]);
  await Promise.all([queue.run(signal), watching]);
}
