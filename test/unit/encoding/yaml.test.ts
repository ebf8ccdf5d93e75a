import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { yamlStream, yamlText } from "../../../lib/encoding/yaml/write.ts";
import { apiManifests } from "../../../lib/install/index.ts";
import { parseYaml } from "../../../lib/kube/manifests.ts";
import { run, scratch } from "../../support/programs.ts";
import { form, text, word } from "../../support/yaml-forms.ts";

const SAMPLES = {
  seed: 1,
  numRuns: Number(process.env.CAPTF_FUZZ_RUNS ?? 2000),
};
const asJson = (value) => JSON.parse(JSON.stringify(value));

/** The objects that kubectl finds in the files. It goes on past a file that it refuses, and needs no server. */
async function kubectlReads(files) {
  const folder = scratch("yaml");
  for (const [index, content] of files.entries()) writeFileSync(join(folder, `${index}.yaml`), content);
  const { stdout } = await run(["kubectl", "patch", "--local", "--type=merge", "-p", "{}", "-o", "json", "-f", folder]);
  return stdout.split(/(?<=\n\}\n)/).map((object) => JSON.parse(object));
}

const holding = (value, index) =>
  `apiVersion: a.test/v1\nkind: A\nmetadata: {name: "${index}"}\nanchors: [&m {k: 1, j: 2}, &s s]\nvalue: ${value}\nend: 1\n`;

/** Compares each value that kubectl reads to its end, and tells how many those are. */
async function compare(values) {
  const theirs = (await kubectlReads(values.map(holding))).filter(({ end }) => end === 1);
  const differences = theirs.flatMap((kubectl) => {
    const written = values[kubectl.metadata.name];
    let ours: unknown;
    try {
      ours = asJson(parseYaml(holding(written, kubectl.metadata.name))[0]);
    } catch (error) {
      ours = { value: error.message };
    }
    return Bun.deepEquals(ours, asJson(kubectl)) ? [] : [JSON.stringify([written, kubectl.value, ours.value])];
  });
  expect(differences.sort((a, b) => a.length - b.length).slice(0, 30)).toEqual([]);
  return theirs.length;
}

describe("YAML means what it means to kubectl", () => {
  test("in forms that YAML 1.2 refuses or reads otherwise", async () => {
    const values = [
      "[cp, -r, /src, ., e2, 0o644, 0644, 089, 1_0, 12:30, 2001-01-01, -]",
      "\n  a: 'one\n  two'",
      '\n  a: [\n  "a",\n  "b"\n  ]',
      '"/a"# why',
      '"it\\\'s"',
      "[a:, {b:}, {c:d}]",
      "{k: 0, <<: *m, j: 3}",
      "{<<: [{k: 0}, *m]}",
      "\n  *s: |\n    text",
      "{1.10: a, 1e7: b, on: c, 0x10: d, __proto__: e}",
      "!!binary aGk=",
      '"a\x85b"',
    ];
    expect(await compare(values)).toBe(values.length);
  });

  test("in generated words, as values and as keys", async () => {
    const words = fc.sample(word, SAMPLES);
    expect(await compare(words.flatMap((each) => [each, `\n  ${each}: a`]))).toBeGreaterThan(SAMPLES.numRuns);
  });

  test("in generated syntax", async () => {
    expect(await compare(fc.sample(form, SAMPLES))).toBeGreaterThan(SAMPLES.numRuns / 4);
  });

  const json = (name) =>
    JSON.stringify({ apiVersion: "v1", kind: "A", metadata: { name }, a: '}"\x85 \u2028' }, null, "\t");
  test.each([
    ["JSON objects in a row", `${json("a")}${json("b")}\n${json("c")}\n`],
    ["JSON and then YAML", `${json("a")}\n---\n${holding("a", 1)}`],
    ["a comment close to the separator", `${holding("a", 0)}---# c\n${holding("a", 1)}...\n`],
    ["no last line break", `${holding("a", 0)}last: |\n  a`],
  ])("in a file with %s", async (_, file) => {
    expect(parseYaml(file)).toEqual(await kubectlReads([file]));
  });

  test.each([
    ["a: 1\nb: .inf", "line 2 has a number that JSON cannot hold"],
    ["a: 1\n---\n~: 1", "line 3 has a key that is null"],
    ["a: {{ template }}", "line 1 has a key that is null, a list or a map"],
    ["a: !!int secret", "line 1 has a value that does not fit its tag"],
    ["<<: a", "line 1 has a merge of something that is no map"],
    ["a: 1\n...\nb: 2", "line 3 is not valid YAML"],
    ["# c\na: 'b\n  c' # d\ne: f: g", "line 4 is not valid YAML"],
  ])("and %j is refused with its line", (file, message) => {
    expect(() => parseYaml(file)).toThrow(message);
  });
});

describe("kubectl reads back", () => {
  test("any text in a result", async () => {
    const objects = fc.sample(text, SAMPLES).map((each, index) => ({
      apiVersion: "v1",
      kind: "A",
      metadata: { name: `${index}` },
      data: { [each]: [each], value: each },
    }));
    const read = new Map((await kubectlReads(objects.map(yamlText))).map((each) => [each.metadata.name, each]));
    const changed = objects.filter((object) =>
      [read.get(object.metadata.name), ...parseYaml(yamlText(object))].some((back) => !Bun.deepEquals(back, object)),
    );
    expect(changed.map(({ data }) => JSON.stringify(data.value)).slice(0, 30)).toEqual([]);
  });

  test("the CRDs and policies", async () => {
    expect(await kubectlReads([yamlStream(apiManifests())])).toEqual(asJson(apiManifests()));
  });
});
