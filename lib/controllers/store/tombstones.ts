import { z } from "zod";
import { LABEL } from "../../api/keys.ts";
import { fingerprint, parseOrUndefined } from "../../encoding/json.ts";
import { timestamp } from "../../encoding/text.ts";
import { adapterOf } from "../../kinds/index.ts";
import { leases } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { StoreError } from "../../store/bucket.ts";
import { DamagedFile, type StoreClient, stateFolder } from "../../store/client.ts";
import type { StateIndex } from "../../workspace/store/format.ts";
import { conflictWith } from "../../workspace/store/verdict.ts";
import type { Manager } from "../manager.ts";
import type { StoreConnection } from "./connection.ts";

const TOMBSTONE = "captf.io/tombstone";

const tombstone = z.object({
  ref: z.object({ namespace: z.string(), cluster: z.string(), kind: z.string(), name: z.string() }),
  uid: z.string(),
  claim: z.string(),
  lineage: z.string(),
  serial: z.number(),
  how: z.enum(["destroyed", "retained"]),
});

type Tombstone = z.infer<typeof tombstone>;

/** Whether a later object of the name has adopted the state, and told the store. */
async function isAdopted(kube: Kube, { ref, uid }: Tombstone, index: StateIndex): Promise<boolean> {
  if (index.uid === uid) return false;
  return (await kube.get(adapterOf(ref.kind).resource, ref, { metadataOnly: true }))?.metadata.uid === index.uid;
}

/**
 * It ends only the state that the object had, and only for the cluster's owner. It is written for a state that the store
 * has not heard of, too, so that a first copy which is still on its way fails.
 */
async function writeTombstone(kube: Kube, client: StoreClient, given: Tombstone, now: number): Promise<void> {
  const { ref, uid, claim, how, lineage, serial } = given;
  const found = await client.readStateIndex(ref);
  const index = found.value;
  const destroyed = index?.ended?.how === "destroyed";
  if (index?.lineage === lineage ? destroyed || conflictWith(index, { lineage, serial }) : index && !destroyed) return;
  if ((await client.readOwner(ref)).value?.uid !== claim) return;
  if (how === "retained" && index && (await isAdopted(kube, given, index))) return;
  const last = index?.copies.find((copy) => copy.lineage === lineage);
  const copies = (index?.copies ?? []).map((copy) =>
    copy.lineage === lineage ? { ...copy, retained: (how === "retained" && copy === last) || undefined } : copy,
  );
  const ended = { how, at: timestamp(now) };
  await client.writeIndex(stateFolder(ref), { version: 1, ...index, copies, uid, lineage, ended }, found, now);
}

/** Marks in the store that objects are gone. No deletion waits for the store: a Lease keeps the tombstone until that answers. */
export class Tombstones {
  /** Whether a Lease may be waiting. Until none is, no first apply may trust the store. */
  waiting = true;
  private kept = 0;

  constructor(
    private readonly manager: Pick<Manager, "kube" | "now">,
    private readonly connection: StoreConnection,
    private readonly namespace: string,
  ) {}

  async add(given: Tombstone): Promise<void> {
    const { kube, now } = this.manager;
    try {
      await this.connection.use((client) => writeTombstone(kube, client, given, now()));
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      // A cleanup that is repeated may no longer know the serial, so its tombstone must not replace the first.
      const key = { namespace: this.namespace, name: `captf-tombstone-${fingerprint(given)}` };
      const marks = { labels: { [LABEL.tombstone]: "true" }, annotations: { [TOMBSTONE]: JSON.stringify(given) } };
      await kube.apply(leases, { metadata: { ...key, ...marks } }).finally(() => {
        this.waiting = true;
        this.kept++;
        this.connection.onTrouble();
      });
    }
  }

  /** Looks for Leases each time, since a manager that has lost the lead may still have left one. */
  async deliver(client: StoreClient): Promise<void> {
    const { kube, now } = this.manager;
    const { namespace, kept } = this;
    for (const { metadata } of (await kube.list(leases, { namespace, labelSelector: LABEL.tombstone })).items) {
      const { data } = tombstone.safeParse(parseOrUndefined(metadata.annotations?.[TOMBSTONE]));
      if (data)
        await writeTombstone(kube, client, data, now()).catch((error) => {
          if (!(error instanceof DamagedFile)) throw error;
        });
      await kube.delete(leases, metadata, { preconditions: { resourceVersion: metadata.resourceVersion } });
    }
    this.waiting = kept !== this.kept;
  }
}
