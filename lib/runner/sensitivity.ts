import { PLAIN_OUTPUT } from "../api/contract.ts";
import { isObject, jsonEqual, mapStrings } from "../encoding/json.ts";
import { unmarkedExports } from "../workspace/outputs/unmarked.ts";
import { healthText } from "../workspace/outputs/validate.ts";
import { MAX_MASKED_EXPORTS } from "../workspace/run/result.ts";
import type { Mask } from "./mask.ts";

/**
 * Before there was `issensitive`, `nonsensitive` failed on a value that is not. If neither works, the value counts as
 * sensitive.
 */
const isSensitive = (value: string): string => `try(issensitive(${value}), can(nonsensitive(${value})))`;

/**
 * An output of the root module that lists which of the module's outputs are not sensitive. A state does not record
 * that, nor whether a missing output is declared.
 */
export function plainOutput(expressionOf: (output: string) => string, facts: object): object {
  const [health, exports] = [expressionOf("health"), expressionOf("exports")];
  const keys = `try([for key, value in ${exports} : key if !${isSensitive("jsonencode(value)")}], [])`;
  const value = {
    ...facts,
    health: `\${!${isSensitive(`jsonencode(${health})`)}}`,
    exports: `\${${isSensitive(exports)} ? [] : ${keys}}`,
  };
  return { [PLAIN_OUTPUT]: { value, sensitive: true } };
}

/** What a status may show of the module's health message and reasons. */
export function shownHealthText(outputs: Record<string, unknown>, mask: Mask): string | undefined {
  const [words, plain] = [healthText(outputs), outputs[PLAIN_OUTPUT]];
  if (!words) return undefined;
  return isObject(plain) && plain.health === true ? mask(words) : "(sensitive value)";
}

/**
 * The positions of the unmarked exports that hold a secret all the same: no runtime marks a credential, and a resource
 * can drop the mark of a variable. Undefined if there is nothing to show, or too much to hide.
 */
export function maskedExports(outputs: Record<string, unknown>, mask: Mask): number[] | undefined {
  const entries = unmarkedExports(outputs);
  const masked = entries.flatMap((entry, index) => {
    // The JSON covers keys and numbers, and the strings cover what JSON escapes.
    const text = JSON.stringify(entry);
    return mask(text) === text && jsonEqual(mapStrings(entry, mask), entry) ? [] : index;
  });
  return entries.length > 0 && masked.length <= MAX_MASKED_EXPORTS ? masked : undefined;
}
