import { ANNOTATION } from "../api/keys.ts";
import { hasAnnotation } from "../kube/resource.ts";
import { locateImage } from "../oci/location.ts";
import { schemaRefusal, untriedInputs } from "../workspace/decide/variables.ts";
import type { ObservedSchema, Snapshot } from "../workspace/snapshot.ts";
import type { ObserveContext } from "./context.ts";
import { readCacheOf } from "./observer.ts";

/** These name images that were put on a node, and no registry. */
const NODE_HOSTS = ["sandbox.local", "localhost"];

/** The schema of the image that is about to be applied. Inputs that have passed once are not held up again. */
export function observeSchema({ manager, key }: ObserveContext, snapshot: Snapshot): ObservedSchema | undefined {
  const { object, effective, paused, state, ref } = snapshot;
  const inputs = untriedInputs(snapshot);
  const resting = paused || state.is === "unread" || hasAnnotation(object, ANNOTATION.managedBy);
  if (!inputs || !manager.schemas || resting) return undefined;
  const { image, baseHash } = inputs;
  const cache = readCacheOf(manager, key);
  const onNode = object.spec.source.imagePullPolicy === "Never" || NODE_HOSTS.includes(locateImage(image).host);
  if (onNode || cache.passedInputs === baseHash) return { is: "read" };
  const observed = manager.schemas.get({ image, namespace: ref.namespace, jobs: effective.jobs }, key);
  if (observed.is === "read" && !(observed.schema && schemaRefusal(snapshot, observed.schema)))
    cache.passedInputs = baseHash;
  return observed;
}
