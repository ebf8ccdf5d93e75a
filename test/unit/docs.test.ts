import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../support/programs.ts";

const find = (...patterns) => patterns.flatMap((pattern) => [...new Bun.Glob(pattern).scanSync(ROOT)]);
const read = (file) => readFileSync(join(ROOT, file), "utf8");
const prose = (file) => read(file).replace(/^```.*?^```$/gms, "");

/** As GitHub derives them from the headings. */
const anchors = (file) =>
  [...prose(file).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const isBroken = ({ path, anchor }) => !existsSync(join(ROOT, path)) || (anchor && !anchors(path).includes(anchor));

const links = find("*.md", "{docs,examples}/**/*.md").flatMap((file) =>
  [...prose(file).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, to, anchor]) => ({
    file,
    path: to ? join(dirname(file), to) : file,
    anchor,
  })),
);

test("every relative link and anchor in the Markdown files resolves", () => {
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(isBroken)).toEqual([]);
});

test("the README links to every page", () => {
  const linked = links.filter(({ file }) => file === "README.md").map(({ path }) => path);
  expect(find("docs/**/*.md").filter((page) => !linked.includes(page))).toEqual([]);
});

test("every page that the alert rules or the source name exists", () => {
  const named = find("monitoring/*", "{lib,cmd}/**/*.ts").flatMap((file) =>
    [...read(file).matchAll(/\b(docs\/[\w/-]+\.md)(?:#([\w-]+))?/g)].map(([, path, anchor]) => ({
      file,
      path,
      anchor,
    })),
  );
  expect(named).not.toEqual([]);
  expect(named.filter(isBroken)).toEqual([]);
});
