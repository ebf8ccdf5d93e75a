import { withoutAddress } from "../../state/file.ts";
import type { Ctl } from "../context.ts";
import type { Mutation } from "../mutation/mutation.ts";
import { replaceState } from "../mutation/replace-state.ts";
import { getTarget } from "../refs.ts";
import { StateHistory } from "../state/history.ts";

export async function planStateRm(ctl: Ctl, text: string, address: string): Promise<Mutation> {
  const target = await getTarget(ctl, text);
  const history = await StateHistory.open(ctl, target);
  const state = withoutAddress(await history.read(), address);
  if (!state)
    throw new Error(
      `the state of ${target.name} has no ${address}; see: ${ctl.suggest(ctl.namespace).ctl("state", "list", target.name)}`,
    );
  return replaceState(ctl, target, history, state, {
    reason: "StateEdited",
    summary: `Remove ${address} from the state of ${target.name}.`,
    warnings: target.adapter.mutable ? ["If the module still declares it, the next apply creates it again."] : [],
  });
}
