import type { InventoryStore } from "../../addons/engine.ts";
import { packJson, unpackJson } from "../../addons/job-protocol.ts";
import type { InventoryEntry } from "../../addons/model/inventory.ts";
import { type AddonRecord, addonRecord, addonRecordKey, emptyAddonRecord } from "../../addons/model/record.ts";
import { ADDON, type Addon } from "../../api/addons.ts";
import { LABEL } from "../../api/keys.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { secrets } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { ApiError } from "../../kube/errors.ts";
import { type Packed, Packer } from "../../kube/packer.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { labelValue } from "../../workspace/resources/names.ts";

const records = new Packer<AddonRecord>();

/** An add-on's record in its Secret. That has no owner, since foreground deletion would delete it before the add-on is removed. */
export class StoredAddonRecord implements InventoryStore {
  private constructor(
    private readonly kube: Kube,
    private readonly owner: ObjectKey,
    private packed: Packed<AddonRecord>,
    private resourceVersion?: string,
  ) {}

  static async read(kube: Kube, { metadata: { namespace, name }, spec }: Addon): Promise<StoredAddonRecord> {
    const secret = await kube.get(secrets, addonRecordKey({ namespace, name }));
    const found = secret && unpackJson(addonRecord, secret.data?.record ?? "");
    if (secret && !found)
      throw new Error(
        `the Secret ${secret.metadata.name} holds no inventory that this release can read; deleting it forgets what to prune`,
      );
    // An earlier add-on of this name, whose finalizer was removed by hand, may have gone to another cluster.
    const value = found?.cluster === spec.clusterName ? found : emptyAddonRecord(spec.clusterName);
    return new StoredAddonRecord(kube, { namespace, name }, records.pack(value), secret?.metadata.resourceVersion);
  }

  get value(): AddonRecord {
    return records.unpack(this.packed);
  }

  get inventory(): InventoryEntry[] {
    return this.value.inventory;
  }

  save(inventory: InventoryEntry[]): Promise<void> {
    return this.write({ ...this.value, inventory });
  }

  /** Fails with 409 if the record has changed, or has been made, since it was read. */
  async delete(): Promise<void> {
    const { kube, owner, resourceVersion } = this;
    const key = addonRecordKey(owner);
    if (resourceVersion) await kube.delete(secrets, key, { preconditions: { resourceVersion } });
    else if (await kube.get(secrets, key, { metadataOnly: true }))
      throw new ApiError(409, "it has been made since it was read", "delete the inventory");
  }

  /** Only an update is conditional, so only a record that exists can keep a late attempt from a deleted add-on. */
  async ensureExists(): Promise<void> {
    if (!this.resourceVersion) await this.store(this.value);
  }

  /** Conditional, so that a manager with an old record changes nothing. */
  async write(value: AddonRecord): Promise<void> {
    if (!jsonEqual(value, this.value)) await this.store(value);
  }

  private async store(value: AddonRecord): Promise<void> {
    const { resourceVersion, owner } = this;
    const labels = { [ADDON.label]: labelValue(owner.name), [LABEL.move]: "" };
    const secret = {
      metadata: { ...addonRecordKey(owner), labels, resourceVersion },
      data: { record: packJson(value) },
    };
    const written = await (resourceVersion ? this.kube.update(secrets, secret) : this.kube.create(secrets, secret));
    [this.packed, this.resourceVersion] = [records.pack(value), written.metadata.resourceVersion];
  }
}
