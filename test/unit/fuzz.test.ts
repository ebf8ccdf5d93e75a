import { expect, test } from "bun:test";
import fc from "fast-check";
import { parseOrUndefined } from "../../lib/encoding/json.ts";
import { configMaps } from "../../lib/kube/builtin.ts";
import { Kube } from "../../lib/kube/client.ts";
import { Unreachable } from "../../lib/kube/errors.ts";
import { eachLine } from "../../lib/kube/lines.ts";
import { isReference, locateImage } from "../../lib/oci/location.ts";
import { compress, decompress, parseState } from "../../lib/state/codec.ts";
import { planJson, summarizePlan } from "../../lib/workspace/plan/changes.ts";
import { decodeResult, encodeResult, planSummary } from "../../lib/workspace/run/result.ts";
import { damagedJson, damagedText } from "../support/damage.ts";

const RUNS = { numRuns: Number(process.env.CAPTF_FUZZ_RUNS ?? 500) };

/** `judge` tells whether the input was accepted. A fuzzer that sees only one of the two proves little. */
async function fuzz(inputs, judge, examples = []) {
  const verdicts = new Set();
  await fc.assert(
    fc.asyncProperty(inputs, async (input) => void verdicts.add(await judge(input))),
    { ...RUNS, examples: examples.map((input) => [input]) },
  );
  expect(verdicts).toEqual(new Set([true, false]));
}

const STATE = {
  version: 4,
  serial: 3,
  lineage: "L",
  outputs: { id: { value: { a: [1] }, type: "string" } },
  resources: [{ mode: "managed", instances: [{ attributes: { id: "x" } }] }],
};

test("a damaged state is read, or said to be unreadable", () =>
  fuzz(damagedJson(STATE), (text) => {
    const { is, why, lineage, serial } = parseState(Buffer.from(text));
    if (is === "read") expect([lineage.length > 0, Number.isSafeInteger(serial)]).toEqual([true, true]);
    else expect(why).toMatch(/^(is|has) /);
    return is === "read";
  }));

test("a damaged archive of a state never unpacks to another state", async () => {
  const raw = Buffer.from(JSON.stringify(STATE));
  await fuzz(damagedText((await compress(raw)).toString("latin1")), async (text) => {
    const unpacked = await decompress(Buffer.from(text, "latin1"));
    expect(Buffer.isBuffer(unpacked) ? unpacked.equals(raw) : unpacked.is === "corrupt").toBe(true);
    return Buffer.isBuffer(unpacked);
  });
});

test("a damaged result is none, or one that is safe to print", () => {
  const result = {
    version: 1,
    job: "j",
    began: true,
    steps: [{ name: "apply", exitCode: 1, durationMilliseconds: 5 }],
    error: { kind: "step", step: "apply", summary: "It failed.\u001b[2J" },
    changes: { add: 1, change: 0, destroy: 0, import: 0 },
  };
  return fuzz(damagedJson(result), (text) => {
    const decoded = decodeResult(text, "j");
    if (!decoded) return false;
    expect(decoded.error?.summary ?? "").not.toMatch(/\p{Cc}/u);
    expect(decodeResult(encodeResult(decoded), "j")?.began).toBe(decoded.began);
    return true;
  });
});

test("a damaged plan is refused, or has a valid summary", () => {
  const change = {
    actions: ["delete", "create"],
    before: { a: [1, { b: 2 }] },
    after: { a: [1, { b: 3 }] },
    after_unknown: { id: true, a: [false, {}] },
  };
  const plan = { format_version: "1.2", resource_changes: [{ address: "a.b", change }], output_changes: { change } };
  const longAction = JSON.stringify(plan).replace("delete", "x".repeat(600));
  const judge = (text) => {
    const { data } = planJson.safeParse(parseOrUndefined(text));
    if (data) expect(planSummary.safeParse(summarizePlan(data, "key", "inputs")).error).toBeUndefined();
    return data !== undefined;
  };
  return fuzz(damagedJson(plan), judge, [longAction]);
});

test("a damaged image reference is refused, or leads to its own registry's manifests", () => {
  const names = ["nginx", "registry.example:5000/a/b-c:v1", `[::1]:5000/a__b@sha256:${"a".repeat(64)}`];
  const inserted = fc
    .tuple(fc.constantFrom(...names), fc.nat(30), fc.string({ unit: fc.constantFrom(..."a.-_/:@?#%A ") }))
    .map(([name, at, more]) => name.slice(0, at) + more + name.slice(at));
  return fuzz(fc.oneof(inserted, ...names.map(damagedText)), (image) => {
    if (!isReference(image)) return false;
    const { host, repository, version } = locateImage(image);
    const path = `/v2/${repository}/manifests/${version}`;
    expect(new URL(`https://${host}${path}`)).toMatchObject({ pathname: path, username: "", search: "", hash: "" });
    return true;
  });
});

test("lines are the same however a stream is cut", async () => {
  const lines = fc.array(fc.string({ unit: "grapheme" }));
  const property = fc.asyncProperty(lines, fc.integer({ min: 1, max: 9 }), async (sent, size) => {
    const bytes = Buffer.from(sent.map((line) => `${line}\n`).join(""));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    );
    const taken = [];
    await eachLine(chunks, (line) => taken.push(line));
    expect(taken).toEqual(sent);
  });
  await fc.assert(property, RUNS);
});

test("a damaged watch stream ends in an error, and hands over no event that a cache could not hold", async () => {
  let body = "";
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(body) });
  const kube = new Kube({ cluster: { server: server.url.href }, user: {} }, { userAgent: "test", direct: true });
  const event = { type: "ADDED", object: { metadata: { name: "a", resourceVersion: "7" }, data: { a: "b" } } };
  await fuzz(damagedJson(event), async (text) => {
    body = `${text}\n`;
    const events = [];
    const error = await kube
      .watch(configMaps, {}, { resourceVersion: "1", seconds: 5 }, (one) => events.push(one))
      .catch((thrown) => thrown);
    if (error) expect(error).toBeInstanceOf(Unreachable);
    for (const { type, object } of events)
      expect([type, typeof object.metadata.name, typeof object.metadata.resourceVersion]).toEqual([
        "ADDED",
        "string",
        "string",
      ]);
    return !error;
  });
});
