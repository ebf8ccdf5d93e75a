import { failedOutcome } from "../../addons/engine.ts";
import { type ImageMap, imageMaps } from "../../api/addons.ts";
import { addonCondition } from "../../catalog/addons.ts";
import { newEvent } from "../../catalog/events.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { backoff } from "../../kube/backoff.ts";
import { secrets } from "../../kube/builtin.ts";
import { ignoring } from "../../kube/errors.ts";
import type { Informer } from "../../kube/informer.ts";
import { passesFilter } from "../../observe/manager-info.ts";
import { withDigest } from "../../oci/inspect.ts";
import { loginsInSecret } from "../../oci/logins.ts";
import { withTransitionTimes } from "../../workspace/status/conditions.ts";
import type { Manager, RegistryAccess } from "../manager.ts";

/** Follows the tag of each ImageMap that has a spec.image. While the registry fails, the last digest is kept. */
export class ImageMapController {
  private readonly failures = new Map<string, number>();

  constructor(
    private readonly manager: Manager,
    private readonly cache: Informer<ImageMap>,
    private readonly registry: RegistryAccess,
  ) {}

  async reconcile(key: string): Promise<number | undefined> {
    const { kube, scope, settings, now } = this.manager;
    const [namespace, name = ""] = key.split("/");
    const map = this.cache.get({ namespace, name });
    const failures = (this.failures.get(key) ?? 0) + 1;
    this.failures.delete(key);
    if (!map?.spec.image || !passesFilter(scope, map.metadata)) return undefined;

    const outcome = await this.resolve(map, map.spec.image).catch(failedOutcome);
    if (this.registry.signal.aborted) return undefined;
    const failed = typeof outcome !== "string";
    const found = failed
      ? addonCondition("Resolved", "ResolveFailed", `Cannot resolve spec.image: ${outcome.error}.`)
      : addonCondition("Resolved", "Resolved", `The image is ${outcome}.`);
    const resolved = failed ? map.status : { image: outcome, observedGeneration: map.metadata.generation };
    const status = { ...resolved, conditions: withTransitionTimes([found], map, now()) };
    const written =
      !jsonEqual(status, map.status) && (await kube.replaceStatus(imageMaps, map, status).catch(ignoring(404)));
    if (written) {
      this.cache.put(written);
      this.manager.report(imageMaps, map, newEvent(failed ? "ImageResolveFailed" : "ImageResolved", found.message));
    }
    if (!failed) return scope.syncPeriod;
    this.failures.set(key, failures);
    return backoff(failures, settings.retryBaseDelay, scope.syncPeriod);
  }

  private async resolve({ metadata: { namespace }, spec }: ImageMap, image: string): Promise<string> {
    const found = await Promise.all(
      (spec.imagePullSecrets ?? []).map(({ name }) => this.manager.kube.get(secrets, { namespace, name })),
    );
    return withDigest(image, { ...this.registry, logins: found.flatMap((secret) => loginsInSecret(image, secret)) });
  }
}
