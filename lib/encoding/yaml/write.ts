import { Document, Scalar, visit } from "yaml";
import { unicodeEscape } from "../text.ts";
import { plainValue } from "./scalars.ts";

/** JSON leaves these as they are, and Kubernetes' YAML parser refuses them or takes them for line breaks. */
const NOT_LITERAL = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** For text in which those characters stand only between double quotes, as in JSON. */
export function escapedForYaml(text: string): string {
  return text.replace(NOT_LITERAL, unicodeEscape);
}

function needsQuotes(text: string): boolean {
  return (
    plainValue(text) !== text ||
    text === "<<" ||
    /[\p{Cf}\r]/u.test(text) ||
    escapedForYaml(text) !== text ||
    /^\s|[ \t]\n*$/.test(text)
  );
}

/** One document that kubectl reads back as the same value. */
export function yamlText(value: unknown): string {
  const document = new Document(value, { compat: "yaml-1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value === "string" && needsQuotes(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return escapedForYaml(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}

export function yamlStream(values: unknown[]): string {
  return values.map((value) => `---\n${yamlText(value)}`).join("");
}
