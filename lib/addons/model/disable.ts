import type { AddonStatus, ApplySpec } from "../../api/addons.ts";
import { printable, timestamp, truncate } from "../../encoding/text.ts";

export type DisableState = Pick<NonNullable<AddonStatus["disableStatus"]>, "state" | "reason">;

export function disableSources({ disableSource }: ApplySpec): { name: string; key: string }[] {
  const { configMap, everyConfigMap = [] } = disableSource ?? {};
  return [...(configMap ? [configMap] : []), ...everyConfigMap];
}

/** `dataOf` gives a ConfigMap's data, or undefined if there is no such ConfigMap. */
export function readDisableState(
  spec: ApplySpec,
  dataOf: (name: string) => Record<string, string> | undefined,
): DisableState {
  const readings = disableSources(spec).map(({ name, key }): DisableState => {
    const data = dataOf(name);
    if (!data) return { state: "Error", reason: `The ConfigMap ${name} does not exist.` };
    const where = printable(`${truncate(key, 253)} in the ConfigMap ${name}`);
    if (!Object.hasOwn(data, key)) return { state: "Error", reason: `There is no ${where}.` };
    const value = data[key]?.trim() ?? "";
    if (/^(1|t|true)$/i.test(value)) return { state: "Disabled", reason: `The key ${where} is true.` };
    if (/^(0|f|false)$/i.test(value)) return { state: "Enabled", reason: `The key ${where} is false.` };
    return { state: "Error", reason: `The key ${where} is neither true nor false.` };
  });
  const first = (state: DisableState["state"]): DisableState | undefined =>
    readings.find((reading) => reading.state === state);
  const none: DisableState = { state: "Enabled", reason: "There is no disableSource." };
  return first("Error") ?? first("Enabled") ?? first("Disabled") ?? none;
}

/** While the source is invalid, `disabled` keeps its last value. */
export function disableStatusOf(
  { state, reason }: DisableState,
  before: AddonStatus["disableStatus"],
  now: number,
): AddonStatus["disableStatus"] {
  const lastUpdateTime = before?.state === state && before.reason === reason ? before.lastUpdateTime : timestamp(now);
  const disabled = state === "Error" ? (before?.disabled ?? false) : state === "Disabled";
  return { state, reason, disabled, lastUpdateTime };
}
