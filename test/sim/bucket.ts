import { STATE_STORE_NAME } from "../../lib/api/schemas/state-store.ts";
import { StoreConflict, StoreError } from "../../lib/store/bucket.ts";
import { INDEX_FILE, ownerKey, StoreClient, stateFolder } from "../../lib/store/client.ts";
import { kindOf } from "./names.ts";

const TIMEOUT = 5000;

/** Plain JSON in place of age. */
const SEALER = {
  id: "model",
  seal: async (items) => Buffer.from(JSON.stringify(items)),
  open: async (content) => ({ items: JSON.parse(content.toString()) }),
};

export const STORE_KEY = { name: STATE_STORE_NAME };
export const CLUSTER_REF = { namespace: "fleet", cluster: "c" };
export const folderOf = (name) => stateFolder({ ...CLUSTER_REF, kind: kindOf(name), name });

export function installStore({ api }) {
  api.create("terraformstatestores", { metadata: STORE_KEY, spec: { bucket: "model" } });
}

/** An S3 server with conditional writes. As there, an ETag is a hash of the content. */
export class ModelServer {
  files = new Map();
  /** Each takes effect at the write that its `writes` counts down to. */
  traps = [];
  downUntil = 0;
  fullUntil = 0;
  /** Other than those of the probe. */
  requestedWrites = 0;

  constructor(private readonly world) {}

  json(key) {
    const file = this.files.get(key);
    return file && JSON.parse(file.content.toString());
  }

  owner() {
    return this.json(ownerKey(CLUSTER_REF));
  }

  index(name) {
    return this.json(folderOf(name) + INDEX_FILE);
  }

  put(key, content, over) {
    const { clock, storeChecks } = this.world;
    if (clock.now < this.fullUntil) {
      this.world.count("bucket full");
      throw new StoreError("the bucket is full");
    }
    if (over !== undefined && over !== (this.files.get(key)?.etag ?? null))
      throw new StoreConflict(`${key} has changed`);
    const before = key.endsWith(".json") && this.json(key);
    const etag = String(Bun.hash(content));
    this.files.set(key, { content, etag, modified: clock.now });
    if (key.endsWith(".json")) storeChecks.written(key, before, this.json(key));
    return etag;
  }
}

/** One process's way to the server, with the faults that the schedule injects. */
export class ModelBucket {
  failedAt = -Infinity;
  /** The owner that the last answer named. */
  toldOwner;
  /** Whether its manager has learnt that there is a store. */
  opened = false;

  constructor(
    private readonly site,
    private readonly name,
    private readonly crash = (_downtime) => {},
  ) {
    this.server = site.world.bucket;
    this.client = new StoreClient(this, SEALER, { count: 3, days: 30 });
  }

  /** Each process has a probe file of its own, and all these managers are in one process. */
  private own(key) {
    return key.startsWith("probes/") ? `${key}.${this.name}` : key;
  }

  async get(key) {
    const found = await this.send(() => this.server.files.get(this.own(key)));
    this.noteOwner(key, found?.content);
    return found;
  }

  async put(key, content, over) {
    const etag = await this.send(() => this.server.put(this.own(key), content, over), key);
    this.noteOwner(key, content);
    return etag;
  }

  async delete(key) {
    await this.send(() => this.server.files.delete(this.own(key)), key);
  }

  list(prefix) {
    return this.send(() =>
      [...this.server.files].flatMap(([key, { etag, modified }]) =>
        key.startsWith(prefix) ? { key, etag, modified } : [],
      ),
    );
  }

  private noteOwner(key, content) {
    if (key === ownerKey(CLUSTER_REF)) this.toldOwner = content && JSON.parse(content.toString()).uid;
  }

  private send(serve, writtenKey?) {
    const { server, site } = this;
    const { clock, world } = site;
    const { promise, resolve, reject } = Promise.withResolvers();
    const fail = (error) => {
      if (!(error instanceof StoreConflict)) this.failedAt = clock.now;
      reject(error);
    };
    const lose = (delay) => clock.after(delay, () => fail(new StoreError("the bucket does not answer")));
    const counted = writtenKey && !writtenKey.startsWith("probes/");
    const land = () => {
      try {
        const answer = serve();
        if (writtenKey?.endsWith(".json"))
          world.trace(`${this.name} writes ${writtenKey} ${server.files.get(writtenKey)?.content}`);
        return () => resolve(answer);
      } catch (error) {
        if (!(error instanceof StoreError)) world.violate("model", error.stack);
        return () => fail(error);
      }
    };
    if (counted) server.requestedWrites++;
    const latency = 2 + clock.upTo(40);
    if (clock.now < Math.max(server.downUntil, site.cutOffUntil)) {
      world.count("bucket unreachable");
      lose(clock.upTo(1) ? TIMEOUT : latency);
      return promise;
    }
    const trap = counted ? server.traps.find((one) => one.writes-- === 0) : undefined;
    const how = trap?.how;
    if (trap) world.count(`bucket: ${how}`);
    if (how === "crash before") this.crash(trap.delay);
    if (how === "crash before" || how === "lost request") lose(latency);
    else if (how === undefined || how === "stall") {
      const slow = how ? Math.min(trap.delay, TIMEOUT) : 0;
      clock.after(latency + slow, () => clock.after(clock.upTo(20), land()));
    } else {
      // The write lands though its sender has given up, or died.
      clock.after(how === "late write" ? Math.min(trap.delay, 2 * TIMEOUT) : latency, land, clock.world);
      if (how === "crash after") clock.after(latency, () => this.crash(trap.delay));
      lose(latency + 1);
    }
    return promise;
  }
}
