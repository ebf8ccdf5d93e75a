import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import type { InventoryStore } from "../../addons/engine.ts";
import { type InventoryEntry, inventoryEntry } from "../../addons/model/inventory.ts";
import { fingerprint, parseOrUndefined } from "../../encoding/json.ts";
import { writeFileAtomic } from "../../io/atomic-write.ts";
import { namespaces } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { stateHome } from "../../term/state-directory.ts";
import { labelValue } from "../../workspace/resources/names.ts";

const stored = z.object({ version: z.literal(1), inventory: z.array(inventoryEntry) });

/** The directory of a cluster's inventories. The UID of kube-system identifies it, since a context or address can change. */
export async function findInventoryDirectory(kube: Kube): Promise<string> {
  const system = await kube.get(namespaces, { name: "kube-system" }).catch(ignoring(403));
  return stateHome("addons", fingerprint(system?.metadata.uid ?? kube.server));
}

/** An inventory in a file, which exists from the start of the first apply until the add-on is removed. */
export class FileInventoryStore implements InventoryStore {
  inventory: InventoryEntry[] = [];
  private readonly path: string;

  constructor(directory: string, name: string) {
    this.path = join(directory, `${labelValue(name)}.json`);
    if (!this.exists) return;
    const { data } = stored.safeParse(parseOrUndefined(readFileSync(this.path, "utf8")));
    if (!data) throw new Error(`the inventory ${this.path} is damaged; delete it to forget what was applied`);
    this.inventory = data.inventory;
  }

  get exists(): boolean {
    return existsSync(this.path);
  }

  async save(inventory: InventoryEntry[]): Promise<void> {
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    writeFileAtomic(this.path, JSON.stringify({ version: 1, inventory }));
    this.inventory = inventory;
  }

  discard(): void {
    rmSync(this.path, { force: true });
  }
}
