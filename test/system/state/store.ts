import { describe, expect } from "bun:test";
import { refOf } from "../../../lib/kinds/index.ts";
import { secrets } from "../../../lib/kube/builtin.ts";
import { Kube } from "../../../lib/kube/client.ts";
import { findApiTarget } from "../../../lib/kube/kubeconfig.ts";
import { packState } from "../../../lib/state/codec.ts";
import { tryLock, unlockState } from "../../../lib/state/lock.ts";
import { partSecret, statePartMeta } from "../../../lib/state/parts.ts";
import { readState } from "../../../lib/state/read.ts";
import { readBlob, readRecord, writeRecord } from "../../../lib/state/records.ts";
import { writeState } from "../../../lib/state/write.ts";
import { EMPTY_RECORD } from "../../../lib/workspace/record/format.ts";
import { partName, stateName } from "../../../lib/workspace/resources/names.ts";
import { forceDelete, TestNamespace } from "../../support/namespace.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { test } from "../../support/scenario.ts";
import { noise, stateText } from "../../support/states.ts";

const MIB = 1024 * 1024;

async function setUp() {
  const ns = await TestNamespace.create("unmanaged");
  const { kube } = ns;
  const ref = refOf("TerraformMachine", ns.key("m"));
  const write = async (options, through = kube) =>
    writeState(through, ref, await readState(kube, ref), {
      packed: await packState(stateText(options)),
      inputsHash: `hash-${options.serial}`,
    });
  const read = async (listed = []) => (await readState(kube, ref, listed)).content;
  const names = async () =>
    (
      await kube.list(secrets, { namespace: ns.namespace, labelSelector: "captf.io/managed", metadataOnly: true })
    ).items.map(({ metadata }) => metadata.name);
  return { ns, kube, ref, write, read, names, part: (index) => ns.key(partName(stateName(ref), index)) };
}

describe.concurrent("a state write", () => {
  test.each([
    [0, 1.1 * MIB],
    [1.1 * MIB, 1.2 * MIB],
    [2.1 * MIB, 0],
  ])("from %d to %d bytes, cut at any request, leaves the old or the new state", async (from, to) => {
    const { ns, write, read, names } = await setUp();
    using proxy = new FaultyProxy(ns.sandbox);
    const cutOff = new Kube(findApiTarget(proxy.kubeconfig, {}), { userAgent: "test" });
    const outcomes = new Set();
    for (let allowed = 0, whole = false; !whole; allowed++) {
      // This write also has to finish or discard what the last cut left.
      await write({ serial: 1, bytes: from });
      expect(await names()).toHaveLength(Math.max(1, Math.ceil(from / MIB)));
      let writes = 0;
      proxy.intercept = async ({ method }) =>
        method !== "GET" && writes++ >= allowed ? new Response("cut", { status: 500 }) : undefined;
      whole = await write({ serial: 2, bytes: to }, cutOff).then(
        () => true,
        () => false,
      );
      const { is, serial, inputsHash } = await read();
      expect([is, inputsHash], `after ${allowed} writes`).toEqual(["read", `hash-${serial}`]);
      expect(serial).toBeOneOf(whole ? [2] : [1, 2]);
      outcomes.add(`${whole} ${serial}`);
    }
    expect([...outcomes]).toEqual(["false 1", "false 2", "true 2"]);
    expect(await names()).toHaveLength(Math.max(1, Math.ceil(to / MIB)));
  });

  test.each([0, 1.1 * MIB])("of %d bytes by someone who is behind does not replace a newer state", async (bytes) => {
    const { kube, ref, write, read } = await setUp();
    await write({ serial: 1 });
    const behind = await readState(kube, ref);
    await write({ serial: 2 });
    await expect(
      writeState(kube, ref, behind, { packed: await packState(stateText({ serial: 3, bytes })) }),
    ).rejects.toThrow("409");
    expect(await read()).toMatchObject({ serial: 2 });
  });
});

test("a state with a missing or stray part is inconsistent", async () => {
  const { kube, ref, write, read, part } = await setUp();
  await write({ serial: 1 });
  await kube.create(secrets, partSecret(statePartMeta(ref, 2), Buffer.from("stray")));
  expect(await read([part(2).name])).toEqual({ is: "inconsistent", why: `has the stray part ${part(2).name}` });
  await kube.delete(secrets, part(2));
  expect(await read([part(2).name])).toMatchObject({ is: "read" });
  await write({ serial: 2, bytes: 1.1 * MIB });
  await forceDelete(kube, part(0));
  expect(await read()).toEqual({ is: "inconsistent", why: "lacks its first Secret" });
  await write({ serial: 3, bytes: 1.1 * MIB });
  await forceDelete(kube, part(1));
  expect(await read()).toEqual({ is: "inconsistent", why: "lacks part 1" });
});

test("of many who want a new lock at once, one gets it", async () => {
  const { kube, ref } = await setUp();
  const holders = await Promise.all([..."abcdefgh"].map((ID) => tryLock(kube, ref, { ID, Who: ID }, "job")));
  expect(new Set(holders.map(({ id }) => id)).size).toBe(1);
  expect(await unlockState(kube, ref, "somebody-else")).toBe(false);
  expect(await unlockState(kube, ref, holders[0].id)).toBe(true);
  expect((await tryLock(kube, ref, { ID: "next", Who: "next" }, "job")).id).toBe("next");
});

test("the largest recorded inputs, pending inputs and exports all fit, and what is dropped goes", async () => {
  const { kube, ref, names } = await setUp();
  const blobs = { a: noise(750_000, 1), b: noise(750_000, 2), c: noise(750_000, 3) };
  const inputs = (blob) => ({ hash: blob, baseHash: blob, image: "i", bytes: 1_000_000, blob });
  const record = { ...EMPTY_RECORD, inputs: inputs("a"), pending: inputs("b"), exports: "c" };
  await writeRecord(kube, ref, {}, { record, blobs });
  const stored = await readRecord(kube, ref);
  expect(stored.record).toEqual(record);
  for (const [id, text] of Object.entries(blobs)) expect((await readBlob(kube, ref, id)) === text).toBe(true);
  await writeRecord(kube, ref, stored, { record: { ...EMPTY_RECORD, inputs: inputs("b") }, blobs: {} });
  expect((await readBlob(kube, ref, "b")) === blobs.b).toBe(true);
  expect(await names()).toHaveLength(2);
  await expect(writeRecord(kube, ref, stored, { record, blobs })).rejects.toThrow("409");
});
