import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseOrUndefined } from "../encoding/json.ts";
import type { Block, SourceLocation } from "./block.ts";
import { HclSyntaxError } from "./block.ts";
import type { Configuration } from "./load.ts";
import { readNative } from "./native.ts";

/** Such as main.tf:12. */
export const placeText = ({ file, line = 1 }: SourceLocation): string => `${file}:${line}`;

/** The blocks of one type, by their first label. */
export function blocksByName(blocks: Block[], type: string): Map<string, Block> {
  return new Map(blocks.flatMap((block) => (block.type === type ? [[block.labels[0] ?? "", block]] : [])));
}

/** Whether a variable or output is declared sensitive. */
export function isMarkedSensitive({ attributes }: Block): boolean {
  const sensitive = attributes.get("sensitive");
  return sensitive !== undefined && String(sensitive.literal?.value) !== "false";
}

/** Why CAPTF cannot run this configuration as a root module, if it cannot. */
export function rootModuleError({ errors: [error], blocks }: Configuration): string | undefined {
  if (error) return `${placeText(error.place)}: ${error.message}`;
  const encryption = blocks
    .filter(({ type }) => type === "terraform")
    .flatMap((block) => block.blocks.find(({ type }) => type === "encryption") ?? block.attributes.get("encryption"))
    .find(Boolean);
  return (
    encryption &&
    `${placeText(encryption.place)}: CAPTF reads the outputs from the state, so that cannot be encrypted. Pull the state, which decrypts it, and then remove the encryption block.`
  );
}

/** The variables that a file of values sets. Undefined if it does not parse, which the runtime reports. */
export function namesSetIn(directory: string, file: string): string[] | undefined {
  const text = readFileSync(join(directory, file), "utf8");
  if (file.endsWith(".json")) return Object.keys(parseOrUndefined(text) ?? {});
  try {
    return [...readNative(file, text).attributes.keys()];
  } catch (error) {
    if (error instanceof HclSyntaxError) return undefined;
    throw error;
  }
}
