import { jsonEqual } from "../../encoding/json.ts";
import { instancesOf, type StateFile } from "../../state/file.ts";

/** Names only: any attribute may hold a secret. */
export interface StateDiff {
  added: string[];
  removed: string[];
  changed: { address: string; attributes: string[] }[];
  outputs: string[];
}

function differingKeys(before: Record<string, unknown> = {}, after: Record<string, unknown> = {}): string[] {
  return Object.keys({ ...before, ...after })
    .filter((key) => !jsonEqual(before[key], after[key]))
    .sort();
}

export function compareStates(before: StateFile | undefined, after: StateFile): StateDiff {
  const byAddress = (state?: StateFile): Map<string, Record<string, unknown>> =>
    new Map(
      (state ? instancesOf(state) : []).map(({ address, attributes, status }) => [
        address,
        { ...attributes, "(tainted)": status },
      ]),
    );
  const [old, fresh] = [byAddress(before), byAddress(after)];
  return {
    added: [...fresh.keys()].filter((address) => !old.has(address)),
    removed: [...old.keys()].filter((address) => !fresh.has(address)),
    changed: [...fresh].flatMap(([address, now]) => {
      const attributes = old.has(address) ? differingKeys(old.get(address), now) : [];
      return attributes.length > 0 ? [{ address, attributes }] : [];
    }),
    outputs: differingKeys(before?.outputs, after.outputs),
  };
}
