import { describe, expect, spyOn } from "bun:test";
import { generateIdentity } from "age-encryption";
import { timestamp } from "../../../lib/encoding/text.ts";
import { INDEX_FILE, stateFolder, stateRefOf } from "../../../lib/store/client.ts";
import { openStore } from "../../../lib/store/open.ts";
import { sweepCluster } from "../../../lib/store/sweep.ts";
import { Minio } from "../../support/minio.ts";
import { test } from "../../support/scenario.ts";

const DAY = 86_400_000;
const CLUSTER = { namespace: "n", cluster: "c" };

/** The store as its Secrets open it. Those are only data here, so no API server holds them. */
function open(minio, { keys = { key: minio.key }, password = "the-password\r\n", ...spec } = {}) {
  const held = {
    "store-key": keys,
    "store-credentials": { AWS_ACCESS_KEY_ID: "the-user", AWS_SECRET_ACCESS_KEY: password },
  };
  const kube = { get: async (_, key) => minio.secret(key, held[key.name]) };
  return openStore(kube, { spec: { ...minio.spec, ...spec } });
}

describe.concurrent("a bucket", () => {
  test("names each fault, lets one of two writers win, and has its old copies swept", async () => {
    await using minio = await Minio.create();
    const probe = async (options) => (await open(minio, options)).probe(Date.now());
    for (const [options, cause] of [
      [{ password: "wrong" }, "the secret key is wrong"],
      [{ password: " " }, "lacks AWS_SECRET_ACCESS_KEY"],
      [{ bucket: "absent" }, "the bucket does not exist"],
      [{ keys: { other: minio.key } }, "key in the Secret captf-system/store-key holds no key"],
      [{ keys: { key: `# a note\n${minio.key.slice(0, -1)}` } }, "line 2 of key in the Secret"],
    ])
      await expect(probe(options)).rejects.toThrow(cause);
    await expect((await open(minio, { password: "wrong" })).listOwners()).rejects.toThrow("the secret key is wrong");
    // A missing bucket must not read as one that has no state.
    await expect((await open(minio, { bucket: "absent" })).readOwner(CLUSTER)).rejects.toThrow("does not exist");
    await probe({ keys: { key: `\ufeff# spare\r\n${await generateIdentity()}\r\n${minio.key}` } });
    expect(await minio.bucket.list("")).toEqual([]);

    const store = await open(minio);
    const now = Date.now();
    const none = await store.readOwner(CLUSTER);
    const claims = [..."abcd"].map((uid) =>
      store.writeOwner(CLUSTER, { version: 1, uid, since: timestamp(now) }, none),
    );
    const won = (await Promise.allSettled(claims)).flatMap(({ value }) => value ?? []);
    expect(won).toEqual([await store.readOwner(CLUSTER)]);
    const { uid } = won[0].value;

    const ref = (name) => ({ ...CLUSTER, kind: "TerraformMachine", name });
    const write = async (name, more = {}) => {
      const folder = stateFolder(ref(name));
      const copies = [];
      for (const serial of [2, 1])
        copies.push({ ...(await store.writeCopy(folder, [], now)), lineage: "L", serial, resources: 1 });
      const index = { version: 1, uid: "u", lineage: "L", copies, ...more };
      await store.writeIndex(folder, index, await store.readStateIndex(ref(name)), now);
    };
    const ended = (how) => ({ ended: { how, at: timestamp(now) } });
    const left = async (clusterUid, days) => {
      await sweepCluster(store, CLUSTER, clusterUid, now + days * DAY);
      const names = (await store.listFiles(CLUSTER)).map(({ key }) => stateRefOf(key).name[0]);
      return names.join("");
    };
    await write("destroyed", ended("destroyed"));
    await write("live");
    await write("retained", ended("retained"));
    await store.writeCopy(stateFolder(ref("live")), [], now);
    expect([await left(uid, 0), await left(uid, 2), await left("another", 31), await left(uid, 31)]).toEqual([
      "dddllllrrr",
      "dddlllrrr",
      "lllrrr",
      "llrr",
    ]);

    // A new object takes the name while the old one's copies are being deleted.
    await write("live", ended("destroyed"));
    const deleting = spyOn(store.bucket, "delete").mockImplementationOnce(() => write("live", { uid: "next" }));
    await expect(left(uid, 31)).rejects.toThrow("someone else has written it");
    deleting.mockRestore();
    expect((await store.readStateIndex(ref("live"))).value.uid).toBe("next");

    for (const name of ["live", "retained"]) await write(name, ended("destroyed"));
    expect([await left(undefined, 31), await store.listOwners()]).toEqual(["", []]);

    await minio.bucket.put(stateFolder(ref("live")) + INDEX_FILE, Buffer.from("{"));
    await expect(store.hasLiveState(CLUSTER)).rejects.toThrow("index.json is damaged");
  });
});
