import { PLAIN_OUTPUT } from "../../api/contract.ts";
import { isObject, jsonEqual } from "../../encoding/json.ts";
import type { RootFiles } from "./render.ts";
import { MAIN_FILE, toHex, valuesIn } from "./render.ts";

/** The values of the variables that a root declares sensitive. */
export function sensitiveValues(files: RootFiles): Record<string, unknown> {
  const declared: Record<string, { sensitive?: boolean }> = JSON.parse(files[MAIN_FILE]).variable;
  return Object.fromEntries(Object.entries(valuesIn(files)).filter(([name]) => declared[name]?.sensitive));
}

/** Those, and each of the cluster's exports that is not known to be free of sensitive values. */
export function secretValues(files: RootFiles): Record<string, unknown> {
  const plain: string[] = JSON.parse(files[MAIN_FILE]).locals?.[PLAIN_OUTPUT] ?? [];
  const { captf_cluster_outputs: exports } = valuesIn(files);
  const secret = isObject(exports)
    ? Object.entries(exports).flatMap(([name, value]) => (plain.includes(toHex(name)) ? [] : [value]))
    : exports;
  return { ...sensitiveValues(files), captf_cluster_outputs: secret };
}

/** What a plan from the `former` inputs to the `current` ones may show, and only the former hold. */
export function formerSecrets(former: RootFiles, current: RootFiles): Record<string, unknown> {
  const [before, now] = [valuesIn(former), secretValues(current)];
  // A variable that has become sensitive may have held the same kind of value all along.
  const secret = {
    ...Object.fromEntries(Object.keys(sensitiveValues(current)).map((name) => [name, before[name]])),
    ...secretValues(former),
  };
  return Object.fromEntries(Object.entries(secret).filter(([name, value]) => !jsonEqual(value, now[name])));
}
