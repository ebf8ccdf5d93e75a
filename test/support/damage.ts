import fc from "fast-check";

const TOKENS = [...'{}[]",:\\\n\0', "null", "1e999", "-0", '"__proto__"', "\ud800", "\ufeff", "[".repeat(20_000)];

/** A text with up to three stretches replaced, or cut short. */
export function damagedText(text) {
  const edit = fc.tuple(fc.nat(text.length), fc.constantFrom(0, 1, 8, text.length), fc.constantFrom("", ...TOKENS));
  return fc
    .array(edit, { minLength: 1, maxLength: 3 })
    .map((edits) => edits.reduce((now, [at, cut, put]) => now.slice(0, at) + put + now.slice(at + cut), text));
}

function pathsOf(value) {
  if (typeof value !== "object" || value === null) return [[]];
  return [[], ...Object.entries(value).flatMap(([key, child]) => pathsOf(child).map((path) => [key, ...path]))];
}

function replaced(value, [key, ...rest], other) {
  if (key === undefined) return other;
  return Object.assign(structuredClone(value), { [key]: replaced(value[key], rest, other) });
}

/** The JSON of a value, damaged as text, or well formed but with any one part missing or of another shape. */
export function damagedJson(value) {
  const reshaped = fc
    .tuple(fc.constantFrom(...pathsOf(value)), fc.option(fc.jsonValue({ maxDepth: 2 }), { nil: undefined }))
    .map(([path, other]) => JSON.stringify(replaced(value, path, other)) ?? "");
  return fc.oneof(damagedText(JSON.stringify(value)), reshaped);
}
