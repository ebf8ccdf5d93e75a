import { PLAIN_OUTPUT } from "../../api/contract.ts";
import { isObject } from "../../encoding/json.ts";

/** The keys and values of `exports` that the runtime does not mark sensitive, in the order that the state lists them. */
export function unmarkedExports({ exports, [PLAIN_OUTPUT]: plain }: Record<string, unknown>): [string, unknown][] {
  if (!isObject(exports) || !isObject(plain) || !Array.isArray(plain.exports)) return [];
  return plain.exports.filter((key) => Object.hasOwn(exports, key)).map((key) => [key, exports[key]]);
}
