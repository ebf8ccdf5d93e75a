import { expect, test } from "bun:test";
import fc from "fast-check";
import { ANNOTATION } from "../../../lib/api/keys.ts";
import { fieldOwners, managedFieldsFor, valueAt, withSoleOwner } from "../../../lib/kube/managed-fields.ts";
import { imageToRun, PIN_PATH, pinCondition, pinOf } from "../../../lib/workspace/inputs/pin.ts";

const digest = `sha256:${"a".repeat(64)}`;
const IMAGE = "example.test:5000/m:v2";
const PINNED = `example.test:5000/m@${digest}`;
const MANAGER = "captf-manager";

const owning = (manager, ...keys) => ({
  manager,
  fieldsV1: { "f:metadata": { "f:annotations": Object.fromEntries(keys.map((key) => [`f:${key}`, {}])) } },
});

function pinned(managers, admittedFor) {
  const annotations = { [ANNOTATION.pinnedDigest]: digest, [ANNOTATION.admittedFor]: admittedFor };
  const managedFields = [owning("flux", "other"), ...managers.map((name) => owning(name, ANNOTATION.pinnedDigest))];
  return { metadata: { name: "it", annotations, managedFields }, spec: { source: { image: IMAGE } } };
}
const held = (...holders) => ({ is: "held", digest, holders });

test.each([
  ["ctl's", ["captf-ctl"], undefined, held("captf-ctl"), "HandPinned"],
  ["that of several", ["kubectl", "argo", "kubectl"], undefined, held("argo", "kubectl"), "HandPinned"],
  ["shared with the manager", [MANAGER, "captf-ctl"], IMAGE, held("captf-ctl"), "HandPinned"],
  ["held over an old admission", ["captf-ctl"], "m:v1", held("captf-ctl"), "HandPinned"],
  ["the manager's", [MANAGER], IMAGE, { is: "admitted", digest }, "Admitted"],
  ["the manager's, for another image", [MANAGER], "m:v1", { is: "outdated", digest }, "Floating"],
  ["the manager's, without provenance", [MANAGER], undefined, held(), "HandPinned"],
  ["nobody's", [], "m:v1", held(), "HandPinned"],
])("a pin that is %s", (_name, managers, admittedFor, pin, reason) => {
  const object = pinned(managers, admittedFor);
  expect([pinOf(object), pinCondition(object).reason]).toEqual([pin, reason]);
  expect(imageToRun(object)).toBe(reason === "Floating" ? IMAGE : PINNED);
});

test.each([undefined, {}, { [ANNOTATION.pinnedDigest]: "" }, { [ANNOTATION.admittedFor]: IMAGE }])(
  "the annotations %j are no pin",
  (annotations) => {
    const object = { metadata: { annotations }, spec: { source: { image: IMAGE } } };
    expect([pinOf(object), imageToRun(object), pinCondition(object).reason]).toEqual([undefined, IMAGE, "Floating"]);
  },
);

test("a holder's name is shown as bounded text", () => {
  expect(pinCondition(pinned([])).message).toContain("pinned by an unknown holder");
  expect(pinCondition(pinned([`\x1b[2J${"x".repeat(999)}`])).message).toMatch(/pinned by \\u001b\[2Jx{1,200}\.\.\./);
});

test.each([
  [{ a: { "b.c": 0 } }, ["a", "b.c"], 0],
  [{ a: null }, ["a", "b"], undefined],
  [{ a: "text" }, ["a", "length"], undefined],
  [{ a: [1] }, ["a", "0"], undefined],
])("in %j the path %j has %j", (value, path, found) => expect(valueAt(value, path)).toBe(found));

const OTHER = ["metadata", "annotations", "other"];
const anyObject = fc
  .tuple(
    fc.array(
      fc.tuple(
        fc.constantFrom(MANAGER, "captf-ctl", "flux"),
        fc.subarray([ANNOTATION.pinnedDigest, "other"], { minLength: 1 }),
      ),
    ),
    fc.constantFrom(undefined, IMAGE, "m:v1"),
  )
  .map(([entries, admittedFor]) => {
    const { metadata, spec } = pinned([], admittedFor);
    return { metadata: { ...metadata, managedFields: entries.map(([name, keys]) => owning(name, ...keys)) }, spec };
  });
const managersOf = (managedFields, path) => fieldOwners({ managedFields }, path).map(({ manager }) => manager);

test("the managed fields that the cache keeps give the same pin, and nothing else", () => {
  fc.assert(
    fc.property(anyObject, (object) => {
      const managedFields = managedFieldsFor(object.metadata, PIN_PATH);
      expect(pinOf({ ...object, metadata: { ...object.metadata, managedFields } })).toEqual(pinOf(object));
      expect(managersOf(managedFields, OTHER)).toEqual([]);
    }),
  );
});

test("leaving a field to one manager changes no other field's owners, and leaves no empty entry", () => {
  fc.assert(
    fc.property(anyObject, ({ metadata }) => {
      const [before, after] = [metadata.managedFields, withSoleOwner(metadata, PIN_PATH, MANAGER)];
      expect(managersOf(after, PIN_PATH)).toEqual(managersOf(before, PIN_PATH).filter((name) => name === MANAGER));
      expect(managersOf(after, OTHER)).toEqual(managersOf(before, OTHER));
      for (const entry of after)
        expect([...managersOf([entry], PIN_PATH), ...managersOf([entry], OTHER)]).not.toEqual([]);
    }),
  );
});
