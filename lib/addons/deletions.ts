import { ADDON } from "../api/addons.ts";
import { ignoring } from "../kube/errors.ts";
import { labelValue } from "../workspace/resources/names.ts";
import type { Connection } from "./connection.ts";
import { describe, groupKind, type Identity } from "./core/objects.ts";

/** Notices which objects of one apply are being deleted. One that then goes is still missing, so it stays noted. */
export class Deletions {
  private readonly noted = new Set<Identity>();

  constructor(
    private readonly connection: Connection,
    private readonly name: string,
    private readonly applied: Identity[],
  ) {}

  /** Takes one request for each kind and namespace. */
  async look(): Promise<string[]> {
    const labelSelector = `${ADDON.label}=${labelValue(this.name)}`;
    const groups = Map.groupBy(this.applied, (object) => `${groupKind(object)} ${object.namespace}`);
    for (const objects of groups.values()) {
      const [first] = objects;
      const resource = first && (await this.connection.kindOf(first));
      if (!resource) continue;
      const selection = { namespace: first.namespace, labelSelector, metadataOnly: true };
      const found = await this.connection.kube.list(resource, selection).catch(ignoring(403, 404, 405, 406));
      const dying = new Set(found?.items.flatMap(({ metadata }) => (metadata.deletionTimestamp ? metadata.uid : [])));
      for (const object of objects) if (dying.has(object.uid)) this.noted.add(object);
    }
    return [...this.noted].map((object) => `${describe(object)} was deleted after it was applied`);
  }
}
