import { describe, expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { ANNOTATION, LABEL } from "../../../lib/api/keys.ts";
import { readFileObjects } from "../../../lib/ctl/diff/files.ts";
import { mergeAsApplied } from "../../../lib/ctl/diff/merge.ts";
import { proposalFor } from "../../../lib/ctl/diff/proposals.ts";
import { inReviewOrder } from "../../../lib/ctl/diff/report.ts";
import { targetOf } from "../../../lib/ctl/refs.ts";
import { diffMarkdown } from "../../../lib/ctl/views/diff-markdown.ts";
import { clusters, machinePools } from "../../../lib/kinds/capi.ts";
import { clusterAdapter } from "../../../lib/kinds/cluster.ts";
import { controlPlaneAdapter } from "../../../lib/kinds/control-plane.ts";
import { poolAdapter } from "../../../lib/kinds/pool.ts";
import { scratch } from "../../support/programs.ts";
import { fresh } from "../../support/snapshots.ts";

describe("merging a file", () => {
  const spec = { variables: { kept: 1, dropped: 2, patched: 3 }, providerID: "written-back" };
  const applied = { "f:spec": { "f:variables": { "f:kept": {}, "f:dropped": {} } } };
  const patcher = {
    manager: "kubectl-patch",
    operation: "Update",
    fieldsV1: { "f:spec": { "f:variables": { "f:patched": {} } } },
  };
  const clientSide = {
    annotations: { [ANNOTATION.lastApplied]: JSON.stringify({ spec: { variables: { kept: 1, dropped: 2 } } }) },
  };
  const serverSide = { managedFields: [{ manager: "flux", operation: "Apply", fieldsV1: applied }, patcher] };
  const shared = {
    managedFields: [...serverSide.managedFields, { manager: "other", operation: "Update", fieldsV1: applied }],
  };

  test.each([
    ["a client-side apply", clientSide, { kept: 5 }, { kept: 5, patched: 3 }],
    ["a server-side apply", serverSide, { kept: 5 }, { kept: 5, patched: 3 }],
    ["a field that another manager owns too", shared, { kept: 5 }, { kept: 5, dropped: 2, patched: 3 }],
    ["an object that was never applied", {}, { kept: 5 }, { kept: 5, dropped: 2, patched: 3 }],
    ["null on the client", clientSide, { kept: null }, { patched: 3 }],
    ["null on the server", serverSide, { kept: null }, { kept: null, patched: 3 }],
    ["no variables on the client", clientSide, undefined, undefined],
    ["no variables on the server", serverSide, undefined, { patched: 3 }],
  ])("after %s", (_, metadata, variables, expected) => {
    const merged = mergeAsApplied({ metadata, spec }, { spec: variables ? { variables } : {} });
    expect(merged.spec).toEqual({ variables: expected, providerID: "written-back" });
  });

  test("keeps what a webhook has added to a list by name", () => {
    const fieldsV1 = { "f:spec": { "f:list": { 'k:{"name":"a"}': {}, 'k:{"name":"b"}': {} } } };
    const live = {
      metadata: { managedFields: [{ manager: "flux", operation: "Apply", fieldsV1 }] },
      spec: { list: [{ name: "a" }, { name: "b" }, { name: "default" }] },
    };
    expect(mergeAsApplied(live, { spec: { list: [{ name: "a" }] } }).spec.list).toEqual([
      { name: "a" },
      { name: "default" },
    ]);
  });
});

test("files are found as kubectl finds them, and a bad one is named", async () => {
  const folder = scratch("diff");
  mkdirSync(join(folder, "inner"));
  const document = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\n`;
  writeFileSync(join(folder, "a.yaml"), `---\n# nothing\n---\n${document("a")}---\n${document("b")}`);
  writeFileSync(join(folder, "notes.md"), "not: [yaml");
  writeFileSync(join(folder, "inner/c.yml"), document("c"));
  const names = async (recursive) =>
    (await readFileObjects([folder], recursive)).map(({ content }) => content.metadata.name);
  expect([await names(false), await names(true)]).toEqual([
    ["a", "b"],
    ["a", "b", "c"],
  ]);
  writeFileSync(join(folder, "b.yaml"), "values: 1");
  await expect(names(false)).rejects.toThrow("b.yaml: document 1 (line 1) is not a Kubernetes object");
  await expect(readFileObjects([join(folder, "none")], false)).rejects.toThrow("does not exist");
});

describe("the Markdown", () => {
  const entry = (index, lines, destroy = 0) => ({
    namespace: "ns",
    object: `tc/c${index}`,
    result: "changed",
    message: lines[0],
    notes: lines.slice(0, 2),
    needsApproval: true,
    approve: `captf ctl approve tc/c${index} --preview ${"a".repeat(64)} -n ns`,
    plan: {
      add: 0,
      change: 1,
      destroy,
      resources: lines.slice(0, 50),
      text: lines,
      verdicts: lines.slice(0, 10).map((message) => ({ policy: message, rule: "r", action: "Warn", message })),
    },
  });
  const render = (objects, notes = []) => diffMarkdown({ objects: inReviewOrder(objects), notes });
  const outsideCode = (markdown) => Bun.markdown.html(markdown).replace(/<pre>.*?<\/pre>/gs, "");

  test("keeps every value inside a code block", () => {
    const pieces = [
      "```",
      "`".repeat(300),
      "~~~",
      "\n",
      "\r",
      "\u2028",
      " ",
      "</details>",
      "</pre>",
      "<img src=EVIL>",
      "@EVIL",
      "[EVIL](EVIL)",
      "|",
    ];
    const line = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => parts.join(""));
    const plain = outsideCode(render([entry(0, ["a"], 1)], ["a"]));
    const holds = (lines) => expect(outsideCode(render([entry(0, lines, 1)], lines))).toBe(plain);
    fc.assert(fc.property(fc.array(line, { minLength: 1, maxLength: 6 }), holds), { seed: 1, numRuns: 300 });
  });

  test.each([
    [1, 20_000, 60],
    [3, 3, 100_000],
    [40, 200, 100],
    [600, 60, 300],
  ])(
    "of %d objects with %d lines of %d characters fits a comment, with the destructive one first",
    (objects, count, width) => {
      const lines = Array(count).fill("€".repeat(width));
      const markdown = render(
        Array.from({ length: objects }, (_, index) => entry(index, lines, Number(index === objects - 1))),
        lines,
      );
      expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(65_536);
      expect(/tc\/c\d+/.exec(markdown)[0]).toBe(`tc/c${objects - 1}`);
      expect(outsideCode(markdown)).toContain("</details>");
      expect(outsideCode(markdown)).not.toContain("€");
    },
  );
});

test("a topology's new version reaches the cluster, its control plane and its pools", async () => {
  const versioned = (version) => ({ metadata: { name: "c" }, spec: { topology: { version } } });
  const pool = (replicas) => ({
    metadata: { name: "c" },
    spec: { replicas, template: { spec: { version: "v1.33.0" } } },
  });
  const changes = [
    { resource: clusters, namespace: "ns", name: "c", live: versioned("v1.33.0"), merged: versioned("v1.34.0") },
    { resource: machinePools, namespace: "ns", name: "c", live: pool(1), merged: pool(2) },
  ];
  const labels = { [LABEL.clusterName]: "c", [LABEL.topologyOwned]: "" };
  const proposed = async (adapter) => {
    const { metadata, spec } = fresh(adapter).object;
    return (await proposalFor({}, targetOf(adapter, { metadata: { ...metadata, labels }, spec }), changes)).proposed;
  };
  expect(await proposed(clusterAdapter)).toEqual({ cluster: { version: "v1.34.0" } });
  expect((await proposed(controlPlaneAdapter)).spec.version).toBe("v1.34.0");
  expect(await proposed(poolAdapter)).toEqual({ machinePool: { replicas: 2, version: "v1.34.0" } });
});
