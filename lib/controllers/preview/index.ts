import { ANNOTATION } from "../../api/keys.ts";
import { API_VERSION } from "../../api/kinds.ts";
import type { Preview } from "../../api/schemas/preview.ts";
import { previewEnded, previews } from "../../api/schemas/preview.ts";
import { servedResources } from "../../kube/discovery.ts";
import { Informer } from "../../kube/informer.ts";
import type { WorkQueue } from "../../kube/queue.ts";
import type { KubeObject } from "../../kube/resource.ts";
import { keyOf } from "../../kube/resource.ts";
import { withoutLastApplied } from "../../observe/trim.ts";
import type { Manager } from "../manager.ts";
import { measuredQueue } from "../queues.ts";
import { PreviewController } from "./controller.ts";

const PREVIEW_CONCURRENCY = 4;

/** A preview that has ended is kept only to be cleaned up, and its proposal and plan are large. */
function trimPreview(preview: Preview): Preview {
  if (!preview.status || !previewEnded(preview)) return withoutLastApplied(preview);
  const { phase, job, exports } = preview.status;
  return withoutLastApplied({
    ...preview,
    spec: { ...preview.spec, proposed: undefined },
    status: { phase, job, exports },
  });
}

export function createPreviewQueue(manager: Manager): { informer: Informer<Preview>; queue: WorkQueue } {
  const { kube, scope, caches } = manager;
  const informer = new Informer(kube, previews, { namespace: scope.namespace, trim: trimPreview });
  const controller = new PreviewController(manager, informer, (key) => queue.add(key));
  const queue: WorkQueue = measuredQueue(manager, ["terraformpreview"], PREVIEW_CONCURRENCY, (key) =>
    controller.reconcile(key),
  );
  informer.onChange((before, after) => queue.add(keyOf(((after ?? before) as Preview).metadata)));
  for (const owned of [caches.jobs, caches.ownSecrets, caches.runnerRoles] as Informer<KubeObject>[]) {
    owned.onChange((before, after) => {
      const { namespace, annotations } = ((after ?? before) as KubeObject).metadata;
      const name = annotations?.[ANNOTATION.preview];
      if (name) queue.add(keyOf({ namespace, name }));
    });
  }
  return { informer, queue };
}

export async function setUpPreviews(
  manager: Manager,
): Promise<{ informers: Informer<KubeObject>[]; queues: WorkQueue[] }> {
  if (!(await servedResources(manager.kube, API_VERSION)).includes(previews.plural)) {
    manager.log.warn(
      `The CRD of ${previews.kind} is missing, so no preview is served. Install it with captf crds, and restart.`,
    );
    return { informers: [], queues: [] };
  }
  const { informer, queue } = createPreviewQueue(manager);
  return { informers: [informer as unknown as Informer<KubeObject>], queues: [queue] };
}
