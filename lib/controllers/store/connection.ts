import type { StateStore } from "../../api/schemas/state-store.ts";
import { timestamp } from "../../encoding/text.ts";
import type { Kube } from "../../kube/client.ts";
import { StoreConflict, StoreError } from "../../store/bucket.ts";
import type { ClusterRef, Versioned } from "../../store/client.ts";
import { DamagedFile, ownerKey, type StoreClient } from "../../store/client.ts";
import type { ClusterOwner } from "../../workspace/store/format.ts";
import type { ClaimRight } from "../../workspace/store/verdict.ts";

/** How long the finding stands that a cluster of another owner has live states. */
const IN_USE_FOR = 30_000;

export type OpenStore = (kube: Kube, store: StateStore) => Promise<StoreClient>;

/** What the manager knows of the store. While that does not answer, only the controller asks it, so that no reconcile waits. */
export class StoreConnection {
  /** Why the store cannot be used in full. */
  fault?: string;
  /** Set while it can be read. */
  client?: StoreClient;
  /** Names the bucket and folder that the cached files are from. */
  location = "";
  /** Called when a cluster's owner is another than was known. */
  onOwnerChange: (ref: ClusterRef) => void = () => {};
  /** Called when a request has failed. */
  onTrouble: () => void = () => {};
  /** Resolved once the store has been tried, so that a manager which starts sees a takeover before it runs anything. */
  readonly firstTry = Promise.withResolvers<void>();
  private readonly owners = new Map<string, { ref: ClusterRef; found: Versioned<ClusterOwner>; inUseAt?: number }>();
  private readonly pending = new Map<string, Promise<unknown>>();

  constructor(private readonly now: () => number) {}

  moveTo(location: string): void {
    if (location !== this.location) this.owners.clear();
    this.location = location;
  }

  /** For requests that a reconcile waits for. After a failure there are no more until the store answers again. */
  async use<T>(work: (client: StoreClient) => Promise<T>): Promise<T> {
    await this.firstTry.promise;
    if (!this.client) throw new StoreError(this.fault ?? "it has not answered yet");
    try {
      return await work(this.client);
    } catch (error) {
      if (error instanceof StoreError && !(error instanceof StoreConflict || error instanceof DamagedFile)) {
        [this.client, this.fault] = [undefined, error.message];
        this.onTrouble();
      }
      throw error;
    }
  }

  /** As last seen. */
  knownOwner(ref: ClusterRef): Versioned<ClusterOwner> | undefined {
    return this.owners.get(ownerKey(ref))?.found;
  }

  readOwner(ref: ClusterRef): Promise<Versioned<ClusterOwner>> {
    return this.inTurn(ref, () => this.fetchOwner(ref));
  }

  ownerOf(ref: ClusterRef): Promise<Versioned<ClusterOwner>> {
    return this.inTurn(ref, async () => this.knownOwner(ref) ?? this.fetchOwner(ref));
  }

  /** Makes `uid` the owner, if `may` allows that in view of the present one, and `stillDue` does just before the write. */
  claim(
    ref: ClusterRef,
    uid: string,
    may: (owner: ClusterOwner | null) => Promise<ClaimRight>,
    stillDue: () => Promise<boolean>,
  ): Promise<void> {
    return this.inTurn(ref, async () => {
      const known = this.owners.get(ownerKey(ref));
      const right = known && (await may(known.found.value));
      if (!right || (right === "ifUnused" && this.now() < (known.inUseAt ?? -Infinity) + IN_USE_FOR)) return;
      if (right === "ifUnused" && (await this.use((client) => client.hasLiveState(ref)))) {
        known.inUseAt = this.now();
        return;
      }
      if (await stillDue()) await this.writeOwner(ref, { version: 1, uid, since: timestamp(this.now()) }, known.found);
    });
  }

  /**
   * Whether `uid` is the owner at this moment. Before a first apply, it also writes the owner once. Whoever has found the
   * cluster unused then fails to claim it.
   */
  confirmOwner(ref: ClusterRef, uid: string | undefined, firstApply: boolean): Promise<boolean> {
    return this.inTurn(ref, async () => {
      const found = await this.fetchOwner(ref);
      if (!found.value) return !firstApply;
      if (found.value.uid !== uid) return false;
      return !firstApply || found.value.used || this.writeOwner(ref, { ...found.value, used: true }, found);
    });
  }

  /** One request shows which owners have changed. */
  async refreshOwners(
    client: StoreClient,
    namespace: string | undefined,
    inUse: (ref: ClusterRef) => boolean,
  ): Promise<void> {
    const etags = new Map((await client.listOwners(namespace)).map(({ key, etag }) => [key, etag]));
    for (const [key, { ref, found }] of this.owners) {
      if (!inUse(ref)) this.owners.delete(key);
      else if ((etags.get(key) ?? null) !== found.etag)
        await this.inTurn(ref, async () => this.note(ref, await client.readOwner(ref))).catch((error) => {
          if (!(error instanceof DamagedFile)) throw error;
        });
    }
  }

  private async fetchOwner(ref: ClusterRef): Promise<Versioned<ClusterOwner>> {
    return this.note(ref, await this.use((client) => client.readOwner(ref)));
  }

  private async writeOwner(ref: ClusterRef, owner: ClusterOwner, over: Versioned<ClusterOwner>): Promise<boolean> {
    try {
      this.note(ref, await this.use((client) => client.writeOwner(ref, owner, over)));
      return true;
    } catch (error) {
      if (!(error instanceof StoreConflict)) throw error;
      await this.fetchOwner(ref);
      return false;
    }
  }

  private note(ref: ClusterRef, found: Versioned<ClusterOwner>): Versioned<ClusterOwner> {
    const before = this.knownOwner(ref);
    if (before?.etag !== found.etag) this.owners.set(ownerKey(ref), { ref, found });
    if (before && before.value?.uid !== found.value?.uid) this.onOwnerChange(ref);
    return found;
  }

  /** The objects of a cluster take turns, so that a hundred machines make one claim and no old answer replaces a newer. */
  private inTurn<T>(ref: ClusterRef, work: () => Promise<T>): Promise<T> {
    const key = ownerKey(ref);
    const turn = (this.pending.get(key) ?? Promise.resolve()).then(work, work);
    const leave = (): unknown => this.pending.get(key) === turn && this.pending.delete(key);
    this.pending.set(key, turn);
    turn.then(leave, leave);
    return turn;
  }
}
