import { ANNOTATION } from "../../api/keys.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { decodeState } from "../../state/file.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import { pauseWarning } from "../mutation/blockers.ts";
import { patchMutation } from "../mutation/edit.ts";
import { restoreGoal } from "../mutation/goal.ts";
import type { Mutation } from "../mutation/mutation.ts";
import { replaceState } from "../mutation/replace-state.ts";
import { getTarget } from "../refs.ts";
import { compareStates } from "../state/compare.ts";
import { StateHistory } from "../state/history.ts";
import { forgettingWarning, replacementDetails } from "../views/state.ts";

export async function planRestore(ctl: Ctl, text: string, serial: number): Promise<Mutation> {
  const target = await getTarget(ctl, text);
  const { name, object, adapter } = target;
  const history = await StateHistory.open(ctl, target);
  const copy = await history.onlyInStore(serial);
  // A new backup gets a serial above those in the store, which would otherwise stay ahead.
  if (copy || conditionOf(object.status, "StateStoreReady")?.reason === "StoreAhead") {
    const summary = `Restore the state of ${name} to serial ${serial}${copy ? ", from the store" : ""}.`;
    const state = decodeState(copy?.raw ?? (await history.raw(serial)), "the state");
    return replaceState(
      ctl,
      target,
      history,
      state,
      { reason: "RestoreRequested", summary, warnings: [] },
      copy?.inputsHash,
    );
  }
  const backup = history.backup(serial);
  const current = await history.currentOrNone();
  const difference = compareStates(current, await history.read(serial));
  const failed = conditionOf(object.status, "RestoreJobSucceeded")?.reason === "RestoreFailed";
  const again = failed && object.metadata.annotations?.[ANNOTATION.restoreState] === String(serial);
  const reapplied =
    adapter.mutable && !hasAnnotation(object, ANNOTATION.hold) && backup.inputsHash !== history.inputsHash;
  const hold = ctl.suggest().ctl("cancel", name);
  return patchMutation(
    target,
    { annotations: { [ANNOTATION.restoreState]: String(serial), ...(again && { [ANNOTATION.run]: "retry" }) } },
    {
      reason: "RestoreRequested",
      summary: `Restore the state of ${name} to serial ${serial}, taken ${backup.takenAt}.`,
      already: `that restore of ${name} has been asked for`,
      details: replacementDetails(difference),
      warnings: [
        ...(current ? [] : ["The current state cannot be read, so what it would forget is not known."]),
        ...forgettingWarning(difference),
        ...(reapplied
          ? [`If the inputs have changed since, they are applied right after. To review them first, hold it: ${hold}`]
          : []),
        ...pauseWarning(ctl, target),
      ],
      goals: [restoreGoal(target)],
    },
    ({ status }) => [status?.observedStateSerial, status?.activeJob?.operation === "apply"],
  );
}
