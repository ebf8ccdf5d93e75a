import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { ObjectGauges } from "../../../lib/controllers/object-gauges.ts";
import { canonicalJson, jsonEqual, parseExact } from "../../../lib/encoding/json.ts";
import { nextTurn } from "../../../lib/io/turns.ts";
import { eachLine } from "../../../lib/kube/lines.ts";
import { Multimap } from "../../../lib/kube/multimap.ts";
import { Packer } from "../../../lib/kube/packer.ts";
import { IndexedStore } from "../../../lib/kube/store.ts";
import { parseState } from "../../../lib/state/codec.ts";
import { StateSummarizer } from "../../../lib/state/summarize.ts";
import { ModelCache } from "../../sim/cache.ts";
import { noise, stateText } from "../../support/states.ts";

const RUNS = { seed: 8, numRuns: 300 };
const anyJson = fc.json({ maxDepth: 3 }).map((text) => JSON.parse(text));

function skim(text, slice, pieceLength) {
  const summarizer = new StateSummarizer(slice);
  for (let at = 0; at < text.length; at += pieceLength) summarizer.write(text.slice(at, at + pieceLength));
  return summarizer.text;
}

test.each([
  ["many resources", 5000, 1],
  ["many instances", 1, 5000],
])("little is kept of a state of %s", (_, resources, instances) => {
  const resource = { mode: "managed", instances: Array(instances).fill({ attributes: { id: "x".repeat(200) } }) };
  const text = stateText({ resources: Array(resources).fill(resource) }).toString();
  const kept = skim(text, 10_000, 4096);
  expect(kept.length).toBeLessThan(text.length / 25);
  expect(parseState(kept).resources).toBe(5000);
});

describe("a shortcut gives what the long way gives:", () => {
  test("comparing values, and comparing their canonical text", () => {
    const small = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 2 },
        fc.constantFrom(null, undefined, 0, "0"),
        fc.array(tie("value"), { maxLength: 1 }),
        fc.dictionary(fc.constantFrom("a", "b"), tie("value")),
      ),
    })).value;
    const property = fc.property(small, small, (a, b) => jsonEqual(a, b) === (canonicalJson(a) === canonicalJson(b)));
    fc.assert(property, { ...RUNS, numRuns: 5000 });
  });

  test("values that are unpacked after many others were packed, and the values", () => {
    const odd = fc.constantFrom("\ud800", "é\u0000€", "x".repeat(50_000), parseExact("[12345678901234567890123]"));
    const property = fc.property(fc.array(fc.oneof(anyJson, odd), { maxLength: 150, size: "max" }), (values) => {
      const packer = new Packer();
      const packed = values.map((value) => packer.pack(value));
      expect(JSON.stringify(packed.map((one) => packer.unpack(one)))).toBe(JSON.stringify(values));
    });
    fc.assert(property, { ...RUNS, numRuns: 30 });
  });

  test("a multimap, and a set of pairs", () => {
    const step = fc.tuple(
      fc.constantFrom("add", "add", "delete"),
      fc.constantFrom("a", "b"),
      fc.constantFrom(..."nopqrstuvwxy"),
    );
    const property = fc.property(fc.array(step, { maxLength: 100, size: "max" }), (steps) => {
      const [map, pairs] = [new Multimap(), new Set()];
      for (const [verb, name, member] of steps) {
        map[verb](name, member);
        pairs[verb](name + member);
        const members = [...pairs].filter((pair) => pair[0] === name).map((pair) => pair[1]);
        expect([[...map.get(name)], map.entries.has(name)]).toEqual([members, members.length > 0]);
      }
    });
    fc.assert(property, RUNS);
  });

  test("a cache, and the simulation's map that is searched", () => {
    const tags = ["1", "01", "1.0", "a", "A", "", "'%é"];
    const object = fc.record({
      metadata: fc.record({ namespace: fc.constantFrom("n", undefined), name: fc.constantFrom("1", "01", "a", "A") }),
      tags: fc.array(fc.constantFrom(...tags, undefined), { maxLength: 3 }),
    });
    const steps = fc.array(fc.tuple(fc.constantFrom("set", "set", "delete"), object), { maxLength: 30, size: "max" });
    const indexers = { other: () => ["a"], tag: ({ tags }) => tags.map((tag) => tag ?? undefined) };
    const answers = (cache, { metadata }) => [
      [cache.size, [...cache.values()], cache.get(metadata), cache.indexed("tag")],
      ["*1", "1*", "a*", "1.0"].map((pattern) => cache.indexed("tag", pattern)),
      tags.map((tag) => [[...cache.by("tag", tag)], cache.count("tag", tag)]),
    ];
    const property = fc.property(steps, (all) => {
      const [real, model] = [new IndexedStore(indexers), new ModelCache(indexers)];
      for (const [verb, one] of all) {
        for (const cache of [real, model]) cache[verb](verb === "set" ? one : one.metadata);
        expect(answers(real, one)).toEqual(answers(model, one));
      }
    });
    fc.assert(property, { ...RUNS, numRuns: 50 });
  });

  test("a skimmed state, and the whole one, also when a byte is damaged", () => {
    const instances = fc.array(fc.record({ attributes: anyJson, text: fc.constantFrom('"]}', "\\", "{[é") }));
    const state = fc.record({
      version: fc.constant(4),
      lineage: fc.constant("L"),
      serial: fc.nat(),
      outputs: fc.record({ deep: fc.record({ value: anyJson.map((value) => [[[value]]]) }) }),
      resources: fc.array(fc.record({ mode: fc.constantFrom("managed", "data"), instances }), { maxLength: 3 }),
    });
    const damage = fc.option(fc.tuple(fc.nat(), fc.constantFrom(...'"\\{}[],0')), { freq: 2 });
    const size = fc.integer({ min: 1, max: 200 });
    const property = fc.property(state, damage, size, size, (value, hit, slice, pieceLength) => {
      const characters = [...JSON.stringify(value)];
      if (hit) characters[hit[0] % characters.length] = hit[1];
      const text = characters.join("");
      expect(parseState(skim(text, slice, pieceLength))).toEqual(parseState(text));
    });
    fc.assert(property, { ...RUNS, numRuns: 2000 });
  });

  test.each([
    ["a comma before the end", '[{"mode":"managed"},]'],
    ["a comma alone", '[ ,{"mode":"managed"}]'],
    ["a resource that is a number", '[0,{"mode":"managed"}]'],
    ["instances that are no list", '[{"mode":"managed","instances":{"a":1,"b":2}},{"mode":"data"}]'],
    ["a list that ends as an object", '[{"mode":"managed","instances":[1,2}}]'],
  ])("a skimmed state, and the whole one, with %s", (_, resources) => {
    const text = `{"version":4,"lineage":"L","serial":1,"resources":${resources}}`;
    expect(parseState(text).is).toBe("corrupt");
    expect(parseState(skim(text, 1, 1))).toEqual(parseState(text));
  });
});

test("values that resemble earlier ones pack to a tenth, also when the first ones were of another sort", () => {
  const packer = new Packer();
  const like = (seed, name) => ({ name, conditions: noise(3000, seed) });
  for (let index = 0; index < 100; index++) packer.pack(like(1, `waiting-${index}`));
  const sizes = Array.from({ length: 100 }, (_, index) => packer.pack(like(2, `ready-${index}`)).length);
  expect(sizes.at(-1)).toBeLessThan(300);
});

test("a cache refuses a question to an index that it lacks", () => {
  const store = new IndexedStore({ kept: () => ["a"] });
  store.set({ metadata: { name: "one" } });
  expect(store.count("kept", "a")).toBe(1);
  expect(() => [...store.by("other", "a")]).toThrow("no index other");
});

const textOf = async (pieces) => (await Array.fromAsync(pieces)).join("");

test("the gauges of objects follow each change", async () => {
  const gauges = new ObjectGauges();
  const ready = (name, value) => [{ metric: "captf_ready", labels: { kind: "K", namespace: "n", name }, value }];
  const line = (name, value) => `captf_ready{kind="K",namespace="n",name="${name}"} ${value}\n`;
  const rendered = () => textOf(gauges.render("captf_ready"));
  gauges.set("a", [...ready("a", 0), { ...ready("a", 7)[0], metric: "captf_state_bytes" }]);
  expect(await rendered()).toBe(line("a", 0));
  gauges.set("a", [...ready("a", 1), gauges.get("a")[1]]);
  gauges.set("b", ready("b", 0));
  expect(await rendered()).toBe(line("a", 1) + line("b", 0));
  expect(await textOf(gauges.render("captf_state_bytes"))).toBe(line("a", 7).replace("ready", "state_bytes"));
  gauges.delete("a");
  expect(await rendered()).toBe(line("b", 0));
});

test("a scrape that takes several turns shows one moment, and the next one what changed meanwhile", async () => {
  const gauges = new ObjectGauges();
  const set = (name, value) => gauges.set(name, [{ metric: "captf_ready", labels: { namespace: "n", name }, value }]);
  const names = Array.from({ length: 4500 }, (_, index) => `m${index}`);
  const series = (value) => names.map((name) => `captf_ready{namespace="n",name="${name}"} ${value}\n`).join("");
  for (const name of names) set(name, 0);
  const scrape = gauges.render("captf_ready");
  const first = await scrape.next();
  for (const name of names) set(name, 1);
  expect(first.value + (await textOf(scrape))).toBe(series(0));
  expect(await textOf(gauges.render("captf_ready"))).toBe(series(1));
});

test("a backlog of lines lets the event loop turn, and keeps its order", async () => {
  const lines = Array.from({ length: 500 }, (_, index) => String(index));
  const taken = [];
  const turn = nextTurn().then(() => taken.length);
  await eachLine([Buffer.from(`${lines.join("\n")}\n`)], (line) => taken.push(line));
  expect(await turn).toBeWithin(1, 50);
  expect(taken).toEqual(lines);
});
