import { STATE_STORE_NAME, stateStores } from "../../api/schemas/state-store.ts";
import { packedState } from "../../export/bundle.ts";
import type { Kube } from "../../kube/client.ts";
import { hasCode, ignoring } from "../../kube/errors.ts";
import { decompress } from "../../state/codec.ts";
import { StoreError } from "../../store/bucket.ts";
import { openStore } from "../../store/open.ts";
import type { WorkspaceRef } from "../../workspace/resources/names.ts";
import type { StateCopy } from "../../workspace/store/format.ts";
import { apiMessageOf } from "../errors.ts";

/** The copies of one object's state in the store, newest first. */
export interface StoreCopies {
  copies: StateCopy[];
  /** Why they could not be listed. */
  fault?: string;
  read(serial: number): Promise<{ raw: Buffer; inputsHash?: string } | undefined>;
}

/** A store that does not answer, or that the user may not open, must not stand in the way of the backups. */
export async function openStoreCopies(
  kube: Kube,
  { namespace, cluster, kind, name }: WorkspaceRef,
): Promise<StoreCopies> {
  const none = { copies: [], read: async () => undefined };
  try {
    const store = await kube.get(stateStores, { name: STATE_STORE_NAME }).catch(ignoring(403));
    if (!store || !cluster) return none;
    const ref = { namespace, cluster, kind, name };
    const client = await openStore(kube, store);
    const { value: index } = await client.readStateIndex(ref);
    // The others are of an earlier object of this name, whose infrastructure is gone.
    const live = index?.ended?.how === "destroyed" ? undefined : index?.lineage;
    const copies = (index?.copies ?? []).filter(({ lineage, retained }) => lineage === live || retained);
    return {
      copies,
      async read(serial) {
        const copy = copies.find((one) => one.serial === serial);
        const bundle = copy && (await client.readStateCopy(ref, copy));
        return (
          bundle && { raw: (await decompress(packedState(bundle))) as Buffer, inputsHash: bundle.version?.inputsHash }
        );
      },
    };
  } catch (error) {
    if (!(error instanceof StoreError) && !hasCode(error, 403)) throw error;
    return { ...none, fault: `The copies in the TerraformStateStore were not seen: ${apiMessageOf(error)}` };
  }
}
