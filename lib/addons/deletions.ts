import { ADDON } from "../api/addons.ts";
import { ignoring } from "../kube/errors.ts";
import { labelValue } from "../workspace/resources/names.ts";
import { describeObject, groupKind, type ObjectRef } from "./model/objects.ts";
import type { TargetClient } from "./target-client.ts";

/** Notices which objects of one apply are being deleted. An object stays on the list after it is gone, since it is still missing. */
export class DeletionTracker {
  private readonly noted = new Set<ObjectRef>();

  constructor(
    private readonly connection: TargetClient,
    private readonly name: string,
    private readonly applied: ObjectRef[],
  ) {}

  /** Takes one request for each kind and namespace. */
  async check(): Promise<string[]> {
    const labelSelector = `${ADDON.label}=${labelValue(this.name)}`;
    const groups = Map.groupBy(this.applied, (object) => `${groupKind(object)} ${object.namespace}`);
    for (const objects of groups.values()) {
      const [first] = objects;
      const resource = first && (await this.connection.resourceOf(first));
      if (!resource) continue;
      const selection = { namespace: first.namespace, labelSelector, metadataOnly: true };
      const found = await this.connection.kube.list(resource, selection).catch(ignoring(403, 404, 405, 406));
      const terminating = new Set(
        found?.items.flatMap(({ metadata }) => (metadata.deletionTimestamp ? metadata.uid : [])),
      );
      for (const object of objects) if (terminating.has(object.uid)) this.noted.add(object);
    }
    return [...this.noted].map((object) => `${describeObject(object)} was deleted after it was applied`);
  }
}
