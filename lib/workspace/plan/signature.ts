import { canonicalJson, isObject, sha256 } from "../../encoding/json.ts";
import type { Plan, PlanChange } from "./changes.ts";
import { changesOf, outputsOf } from "./changes.ts";

/** The top-level attributes that a change sets. Their names come from a schema; deeper keys may be secret data. */
function attributesOf({ values, change: { after } }: PlanChange): string[] {
  const changed = isObject(values) ? values : isObject(after) ? after : {};
  return Object.keys(changed).filter((name) => changed[name] !== undefined && changed[name] !== null);
}

/**
 * Equal for two plans, of any objects, that take the same actions on the same attributes of the same addresses and
 * change the same outputs. It has no key, so it must cover no value, and addresses only as they are shown.
 */
export function changesHashOf(plan: Plan, mask: (text: string) => string): string {
  const resources = changesOf(plan).map((one) => [
    mask(one.address),
    mask(one.previous_address ?? ""),
    one.action,
    one.change.actions,
    Boolean(one.deposed),
    Boolean(one.change.importing),
    one.action === "invoke" ? [] : attributesOf(one).sort(),
  ]);
  const outputs = outputsOf(plan).map(([name, { actions }]) => [name, actions]);
  return sha256(canonicalJson({ resources, outputs: Object.fromEntries(outputs) }));
}
