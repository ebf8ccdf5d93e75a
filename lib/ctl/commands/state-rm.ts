import type { Ctl } from "../context.ts";
import type { Plan } from "../mutation/plan.ts";
import { replaceState } from "../mutation/replace-state.ts";
import { findTarget } from "../refs.ts";
import { without } from "../state/file.ts";
import { Shelf } from "../state/shelf.ts";

export async function stateRm(ctl: Ctl, text: string, address: string): Promise<Plan> {
  const target = await findTarget(ctl, text);
  const shelf = await Shelf.open(ctl, target);
  const state = without(await shelf.read(), address);
  if (!state)
    throw new Error(
      `the state of ${target.name} has no ${address}; see: ${ctl.suggest(ctl.namespace).ctl("state", "list", target.name)}`,
    );
  return replaceState(ctl, target, shelf, state, {
    reason: "StateEdited",
    summary: `Take ${address} out of the state of ${target.name}.`,
    warnings: target.adapter.mutable ? ["If the module still declares it, the next apply creates it again."] : [],
  });
}
