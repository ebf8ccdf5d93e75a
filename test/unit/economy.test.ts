import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { canonical, same } from "../../lib/core/json.ts";
import { intern } from "../../lib/kube/intern.ts";
import { ObjectGauges } from "../../lib/manager/object-gauges.ts";
import { parseState } from "../../lib/state/codec.ts";
import { skim } from "../../lib/state/skim.ts";

const RUNS = { seed: 8, numRuns: 300 };
const anyJson = fc.json({ maxDepth: 3 }).map((text) => JSON.parse(text));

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
    const property = fc.property(small, small, (a, b) => same(a, b) === (canonical(a) === canonical(b)));
    fc.assert(property, { ...RUNS, numRuns: 5000 });
  });

  test("a value with shared strings, and the value", () => {
    const property = fc.property(anyJson, (value) => canonical(intern(structuredClone(value))) === canonical(value));
    fc.assert(property, RUNS);
  });

  test("a skimmed state, and the whole one, also when a byte is damaged", async () => {
    const padding = Buffer.alloc(1024 * 1024, " ");
    const instances = fc.array(fc.record({ attributes: anyJson, text: fc.constantFrom('"]}', "\\", "{[é") }));
    const state = fc.record({
      version: fc.constant(4),
      lineage: fc.constant("L"),
      serial: fc.nat(),
      outputs: fc.record({ deep: fc.record({ value: anyJson.map((value) => [[[value]]]) }) }),
      resources: fc.array(fc.record({ mode: fc.constantFrom("managed", "data"), instances }), { maxLength: 3 }),
    });
    const damage = fc.option(fc.tuple(fc.nat(), fc.constantFrom(...'"\\{}[],0')), { freq: 2 });
    const property = fc.asyncProperty(state, damage, async (value, hit) => {
      const text = Buffer.from(JSON.stringify(value));
      if (hit) text.write(hit[1], hit[0] % text.length);
      const raw = Buffer.concat([text, padding]);
      expect(parseState(await skim(raw))).toEqual(parseState(raw));
    });
    await fc.assert(property, { ...RUNS, numRuns: 150 });
  });
});

test("the gauges of objects follow each change", () => {
  const gauges = new ObjectGauges();
  const ready = (name, value) => [{ metric: "captf_ready", labels: { name }, value }];
  const rendered = () => gauges.render("captf_ready").toString();
  gauges.set("a", ready("a", 0));
  expect(rendered()).toBe('captf_ready{name="a"} 0\n');
  gauges.set("a", ready("a", 1));
  gauges.set("b", ready("b", 0));
  expect(rendered()).toBe('captf_ready{name="a"} 1\ncaptf_ready{name="b"} 0\n');
  gauges.delete("a");
  expect(rendered()).toBe('captf_ready{name="b"} 0\n');
});
