import { ADDON } from "../api/addons.ts";
import { ANNOTATION } from "../api/keys.ts";
import { isObject, mapStrings, rawJson } from "../encoding/json.ts";
import { escapedForYaml } from "../encoding/yaml/write.ts";
import type { Manifest } from "../kube/builtin.ts";
import { ApiError, hasCode } from "../kube/errors.ts";
import { valueAt } from "../kube/managed-fields.ts";
import { type ObjectMeta, pathOf } from "../kube/resource.ts";
import {
  hasBody,
  isAddonManager,
  isKubectlApply,
  managersAfterTakeover,
  owningManagers,
  ownsWhole,
} from "./model/field-managers.ts";
import { groupKind, objectRefOf, podPath } from "./model/objects.ts";
import { rejectionMessage, terminatingMessage } from "./model/problems.ts";
import type { ServedResource, TargetClient } from "./target-client.ts";

const MAX_CONFLICTS = 5;

/** The server reads the JSON of an apply as YAML, so some characters must travel as escapes. */
function escaped(text: string): unknown {
  return escapedForYaml(text) === text ? text : rawJson(escapedForYaml(JSON.stringify(text)));
}

/** Applies one object. */
export class ObjectApplier {
  private prefetched?: Promise<ObjectMeta | undefined>;

  constructor(
    private readonly connection: TargetClient,
    private readonly resource: ServedResource,
    private readonly object: Manifest,
    private readonly confidential: boolean,
  ) {}

  prefetch(): void {
    this.prefetched = this.read();
    // `apply` gets the failure, unless an earlier object ends the work first.
    this.prefetched.catch(() => undefined);
  }

  /** The object as it now is, or why it was refused. */
  async apply(): Promise<Manifest | string> {
    const identity = objectRefOf(this.object);
    for (let conflicts = 0; ; conflicts++) {
      let live: ObjectMeta | undefined;
      try {
        live = await ((conflicts === 0 && this.prefetched) || this.read());
        if (live?.deletionTimestamp) return terminatingMessage(identity, live);
        const applied = await this.applyOver(live);
        return applied.metadata.deletionTimestamp ? terminatingMessage(identity, applied.metadata) : applied;
      } catch (error) {
        if (!(error instanceof ApiError) || error.code === 401) throw error;
        if (error.code === 409 && conflicts < MAX_CONFLICTS) continue;
        const validAlone = live !== undefined && error.code === 422 && (await this.dryRunCreate())?.code === 409;
        return rejectionMessage(identity, error.detail, validAlone, this.confidential);
      }
    }
  }

  private async read(): Promise<ObjectMeta | undefined> {
    return (await this.connection.kube.get(this.resource, this.object.metadata, { metadataOnly: true }))?.metadata;
  }

  private async applyOver(live: ObjectMeta | undefined): Promise<Manifest> {
    const fromKubectl = live?.managedFields?.some(isKubectlApply) ?? false;
    const assumed = !live || ownsWhole(await this.takeOver(live, fromKubectl && (await this.describesWhole())));
    const applied = await this.send(assumed);
    const metadata = await this.takeOver(applied.metadata, false);
    // With no other field manager, kubectl has handed the object over. With one, a new object was created by someone else since the read.
    const alone = owningManagers(metadata).every(isAddonManager);
    const whole = live ? assumed || (fromKubectl && alone) : alone;
    return whole === assumed ? applied : this.send(whole);
  }

  /** A manifest that is not valid as a new object only sets some fields of an object, and must not remove the others. */
  private async describesWhole(): Promise<boolean> {
    return hasBody(this.object) && !(await this.dryRunCreate())?.detail.includes("Required value");
  }

  /** The error of a dry-run create. The server reports that the name is taken (409) only after validation has passed. */
  private async dryRunCreate(): Promise<ApiError | undefined> {
    const path = pathOf(this.resource, { namespace: this.object.metadata.namespace });
    try {
      await this.connection.kube.request({ method: "POST", path, query: { dryRun: "All" }, body: this.object });
      return undefined;
    } catch (error) {
      if (!hasCode(error, 400, 403, 405, 409, 422)) throw error;
      return error;
    }
  }

  private async takeOver(live: ObjectMeta, all: boolean): Promise<ObjectMeta> {
    const managedFields = managersAfterTakeover(live, all);
    if (!managedFields) return live;
    const metadata = { resourceVersion: live.resourceVersion, managedFields };
    return (await this.connection.kube.patch(this.resource, live, { metadata })).metadata;
  }

  private async send(whole: boolean): Promise<Manifest> {
    const { kube } = this.connection;
    const { resource, object } = this;
    // A copy that came with `kubectl get` would tell a later `kubectl apply` to remove what it never set.
    const { [ANNOTATION.lastApplied]: _copy, ...given } = object.metadata.annotations ?? {};
    const annotations = { ...given, [ADDON.owns]: whole ? "whole" : "part" };
    const marked = { ...object, metadata: { ...object.metadata, annotations } };
    // Each fixes one cause of a rejection, and returns whether that was the cause.
    const fixes = [(error: ApiError) => this.dropRollingUpdate(error), () => this.keepTemplateLabel()];
    for (;;) {
      try {
        return await kube.apply(resource, mapStrings(marked, escaped));
      } catch (error) {
        if (!hasCode(error, 422)) throw error;
        let fixed = false;
        while (!fixed && fixes.length > 0) fixed = (await fixes.shift()?.(error)) ?? false;
        if (!fixed) throw error;
      }
    }
  }

  /** The server filled it in, so no apply can remove it. kubectl's own patch does. */
  private async dropRollingUpdate({ detail }: ApiError): Promise<boolean> {
    const strategy = valueAt(this.object, ["spec", "strategy"]);
    const onlyCause = /is invalid: spec\.strategy\.rollingUpdate: Forbidden/.test(detail);
    if (groupKind(this.object) !== "apps/Deployment" || !onlyCause || !isObject(strategy) || strategy.rollingUpdate)
      return false;
    const spec = { strategy: { type: strategy.type, rollingUpdate: null } };
    await this.connection.kube.patch(this.resource, this.object.metadata, { spec });
    return true;
  }

  /** A pod template may be immutable, as a Job's is, or its selector may forbid the label. It then keeps what it has. */
  private async keepTemplateLabel(): Promise<boolean> {
    const template = podPath(this.object) ?? [];
    const path = [...template, "metadata", "labels"];
    const labels = valueAt(this.object, path);
    if (template.length === 0 || !isObject(labels)) return false;
    const live = await this.connection.kube.get(this.resource, this.object.metadata);
    const present = valueAt(live, [...path, ADDON.label]);
    if (present === labels[ADDON.label]) return false;
    labels[ADDON.label] = present;
    return true;
  }
}
