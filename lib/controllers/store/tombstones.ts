import { z } from "zod";
import { LABEL } from "../../api/keys.ts";
import { fingerprint, parseOrUndefined } from "../../encoding/json.ts";
import { timestamp } from "../../encoding/text.ts";
import { leases } from "../../kube/builtin.ts";
import { type Archive, DamagedFile, stateFolder } from "../../store/archive.ts";
import { StoreError } from "../../store/bucket.ts";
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

export type Tombstone = z.infer<typeof tombstone>;

/** It ends only the state that the object had, and only for the cluster's owner. */
async function writeTombstone(
  archive: Archive,
  { ref, uid, claim, how, ...state }: Tombstone,
  now: number,
): Promise<void> {
  const found = await archive.readStateIndex(ref);
  const index = found.value;
  if (index?.lineage !== state.lineage || conflictWith(index, state)) return;
  if ((await archive.readOwner(ref)).value?.uid !== claim) return;
  // A retained state may have been adopted since.
  if (how === "retained" && index.uid !== uid) return;
  await archive.writeIndex(stateFolder(ref), { ...index, uid, ended: { how, at: timestamp(now) } }, found, now);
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
      await this.connection.use((archive) => writeTombstone(archive, given, now()));
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      const key = { namespace: this.namespace, name: `captf-tombstone-${fingerprint(given.uid)}` };
      const marks = { labels: { [LABEL.tombstone]: "true" }, annotations: { [TOMBSTONE]: JSON.stringify(given) } };
      await kube.apply(leases, { metadata: { ...key, ...marks } }).finally(() => {
        this.waiting = true;
        this.kept++;
        this.connection.onTrouble();
      });
    }
  }

  async deliver(archive: Archive): Promise<void> {
    if (!this.waiting) return;
    const { kube, now } = this.manager;
    const { namespace, kept } = this;
    for (const { metadata } of (await kube.list(leases, { namespace, labelSelector: LABEL.tombstone })).items) {
      const { data } = tombstone.safeParse(parseOrUndefined(metadata.annotations?.[TOMBSTONE]));
      if (data)
        await writeTombstone(archive, data, now()).catch((error) => {
          if (!(error instanceof DamagedFile)) throw error;
        });
      await kube.delete(leases, metadata, { preconditions: { resourceVersion: metadata.resourceVersion } });
    }
    this.waiting = kept !== this.kept;
  }
}
