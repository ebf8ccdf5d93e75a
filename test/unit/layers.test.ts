import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../support/programs.ts";

/** A folder of lib may import those in the rows below its own, and those of its own row that are listed beside it. */
const LAYERS = [
  { ctl: [], manager: [], sandbox: [] },
  { controllers: [], module: [], install: [] },
  { runner: ["addons"], store: ["export"], export: ["addons"], addons: [], observe: [] },
  { kinds: [] },
  { state: [], oci: [], hcl: [], policy: [] },
  { workspace: [] },
  { catalog: ["api", "kube"], api: ["kube"], kube: [], term: [] },
  { encoding: [], io: [] },
];

const rowOf = (folder) => LAYERS.findIndex((row) => folder in row);
const sources = [...new Bun.Glob("lib/*/**/*.ts").scanSync(ROOT)];

/** With type imports, which a transpiler would drop. */
function importsOf(file) {
  const text = readFileSync(join(ROOT, file), "utf8");
  return [...text.matchAll(/(?:from |import\(\s*|import )"(\.[^"]+\.ts)"/g)].map(([, to]) => join(dirname(file), to));
}

test("every folder of lib is in the table", () => {
  expect(new Set(sources.map((file) => file.split("/")[1]))).toEqual(new Set(LAYERS.flatMap(Object.keys)));
});

test("imports point down", () => {
  const allowed = (file, imported) => {
    const [from, to] = [file, imported].map((path) => path.split("/")[1]);
    const down = from === to || rowOf(to) > rowOf(from) || LAYERS[rowOf(from)][from].includes(to);
    return imported.startsWith("lib/") && down;
  };
  const edges = sources.flatMap((file) => importsOf(file).map((imported) => [file, imported]));
  expect(edges.length).toBeGreaterThan(sources.length);
  expect(edges.filter(([file, imported]) => !allowed(file, imported))).toEqual([]);
});

test("the engine imports no kind", () => {
  const engine = sources.filter((file) => /^lib\/(workspace|state|runner|controllers\/workspace)\//.test(file));
  const ofOneKind = /^lib\/(kinds\/(?!index|adapter)|api\/schemas\/(cluster|machine|pool))/;
  expect(engine.flatMap((file) => importsOf(file).flatMap((to) => (ofOneKind.test(to) ? [[file, to]] : [])))).toEqual(
    [],
  );
});
