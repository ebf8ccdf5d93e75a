import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MODULE_FILE } from "../../api/contract.ts";
import { isObject, parseOrUndefined } from "../../encoding/json.ts";
import { literalOf } from "../../hcl/expression.ts";
import { parseTree, partsOf } from "../../hcl/grammar.ts";

/** The lines stay, empty, so that the runtime's errors still point at the author's. */
function withoutVersionInNative(text: string, name: string): string {
  const spans = parseTree(text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n"))
    .descendantsOfType("block")
    .map(partsOf)
    .filter(([type, label]) => type?.text === "module" && label && (literalOf(label) ?? label.text) === name)
    .flatMap(([, , body]) => partsOf(body))
    .filter((argument) => partsOf(argument)[0]?.text === "version");
  return text
    .split("\n")
    .map((line, row) =>
      spans.some((span) => span.startPosition.row <= row && row <= span.endPosition.row) ? "" : line,
    )
    .join("\n");
}

/** HCL's JSON syntax allows a list of objects wherever it allows an object. */
function withoutVersionInJson(text: string, name: string): string {
  const objects = (value: unknown): Record<string, unknown>[] => [value].flat().filter(isObject);
  const document = parseOrUndefined(text);
  const blocks = objects(document)
    .flatMap(({ module }) => objects(module))
    .flatMap((modules) => objects(modules[name]));
  for (const block of blocks) delete block.version;
  return blocks.length > 0 ? `${JSON.stringify(document, null, 2)}\n` : text;
}

/** Removes a module block's `version`. A local source takes none, and older runtimes let no override unset it. */
export function dropVersion(directory: string, name: string): void {
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    if (!entry.isFile() || !MODULE_FILE.test(entry.name)) continue;
    const file = join(directory, entry.name);
    const text = readFileSync(file, "utf8");
    const changed = (file.endsWith(".json") ? withoutVersionInJson : withoutVersionInNative)(text, name);
    if (changed !== text) writeFileSync(file, changed);
  }
}
