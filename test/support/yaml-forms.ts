import fc from "fast-check";

const joined = (pieces, maxLength) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength }).map((parts) => parts.join(""));

/** Words that are, or nearly are, numbers, booleans, nulls and times. */
export const word = fc.oneof(
  joined([..."00011789..__--+eExXoObB:aF"], 6),
  joined(
    "0x 0o 0b 0 - + . 1 e _ 1e3 e999 inf Inf nan y N yes oN Off TRUE null nULL ~ = << 2001-12-14 T21:59:43Z 12:30 9007199254740993 9223372036854775808 ffffffffffffffff".split(
      " ",
    ),
    3,
  ),
);

const gap = fc.constantFrom("", "", " ", " ", "\t", "\n", "\n ", "\n    ", "\n\n  ", " # c\n", "\n# c\n  ", "\n\t");
const words = joined(["a", "b", "1", " ", " ", "\n", "\n  ", "\n     ", "\n\n   ", "\t", ":", "-", "#", "?", "é"], 6);
const quoted = fc.oneof(
  fc.tuple(words, fc.constantFrom("", "''", "\\", '"'), words).map((parts) => `'${parts.join("")}'`),
  fc
    .tuple(words, fc.constantFrom(..."n'\"/ \t\n0eN_LP\\".split(""), "x41", "xe9", "u00e9", "U0001F600"), words)
    .map(([before, escaped, after]) => `"${before}\\${escaped}${after}"`),
);
const prefix = fc.oneof(
  { weight: 6, arbitrary: fc.constant("") },
  fc.constantFrom("&x ", "!!str ", "!!int ", "!!float ", "!!bool ", "!!null ", "! ", "!own ", "!!map ", "!!set "),
);
const atom = fc
  .tuple(prefix, fc.oneof(word, words, quoted, fc.constantFrom("*m", "*s", "-", "a:", "<<", "")))
  .map((parts) => parts.join(""));
const blockText = fc
  .tuple(
    fc.constantFrom("|", ">"),
    fc.constantFrom("", "", "-", "+", "2", "1-", "+2"),
    fc.constantFrom("", "", " # c", "#c", " "),
    fc.constantFrom("  a", "\n  a", "   b", "  # d"),
    fc.array(fc.constantFrom("", " ", "  ", "    ", "  a", "  a ", "   b", "  \tc", "  # d", "  \t"), { maxLength: 5 }),
  )
  .map(([style, flags, comment, first, lines]) => [style + flags + comment, first, ...lines].join("\n"));

const { block } = fc.letrec((tie) => {
  const nested = (...kinds) => fc.oneof({ maxDepth: 3 }, atom, atom, ...kinds.map(tie));
  const spaced = (item) => fc.tuple(gap, item, gap).map((parts) => parts.join(""));
  const pair = fc
    .tuple(atom, fc.constantFrom(": ", ": ", ":", " : ", ":\n"), tie("flow"))
    .map((parts) => parts.join(""));
  const items = (item) => fc.array(spaced(item), { maxLength: 2 });
  const lines = (head) =>
    fc
      .tuple(fc.constantFrom("", " ", "  "), fc.array(fc.tuple(head, tie("block")), { minLength: 1, maxLength: 2 }))
      .map(([indent, all]) =>
        all.map(([start, value]) => `\n${start}${value}`.replaceAll("\n", `\n${indent}`)).join(""),
      );
  return {
    flow: nested("list", "map"),
    list: items(fc.oneof(tie("flow"), tie("flow"), pair)).map((all) => `[${all}]`),
    map: items(fc.oneof(pair, pair, atom)).map((all) => `{${all}}`),
    sequence: lines(fc.constantFrom("- ", "- ", "-   ", "- k: ")),
    mapping: lines(fc.oneof(word, fc.constantFrom("k", "k", "<<", "*s", '"q"', "? k\n")).map((key) => `${key}: `)),
    block: fc
      .tuple(
        fc.oneof({ maxDepth: 3 }, atom, blockText, ...["list", "map", "sequence", "mapping"].map(tie)),
        fc.constantFrom("", "", "", " ", "\t", "#c", " #c", "\n", "\n #c"),
      )
      .map((parts) => parts.join("")),
  };
});

/** What may follow `key: `, in a document with the anchors `m` and `s`. Not all of it is valid. */
export const form = block;

export const text = fc.oneof(
  word,
  words,
  joined([..."a \n\t\r'\"\\#:-|>&*!%@`[{,\x00\x1b\x7f\x85\xa0\u2028\ufeff\uffff😀", "---", "..."], 6),
);
