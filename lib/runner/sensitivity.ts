import { PLAIN_OUTPUT } from "../api/contract.ts";
import { isObject } from "../encoding/json.ts";
import { healthText } from "../workspace/outputs/validate.ts";
import type { Mask } from "./mask.ts";

/** Before there was `issensitive`, `nonsensitive` failed on a value that is not. Where neither holds, all is sensitive. */
const isSensitive = (value: string): string => `try(issensitive(${value}), can(nonsensitive(${value})))`;

/** The root's output that tells which of the module's outputs hold nothing sensitive. A state keeps no such marks. */
export function plainOutput(): object {
  const [health, exports] = ["health", "exports"].map((name) => `merge({ ${name} = null }, module.role).${name}`) as [
    string,
    string,
  ];
  const keys = `try([for key, value in ${exports} : key if !${isSensitive("jsonencode(value)")}], [])`;
  const value = {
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
