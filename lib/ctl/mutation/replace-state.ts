import { ANNOTATION } from "../../api/keys.ts";
import { sha256 } from "../../encoding/json.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { takeBackup } from "../../state/backup.ts";
import { packState } from "../../state/codec.ts";
import { instancesOf, type StateFile } from "../../state/file.ts";
import { counted } from "../../term/layout.ts";
import { backupName } from "../../workspace/resources/names.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import type { TargetObject } from "../refs.ts";
import { compareStates } from "../state/compare.ts";
import { StateHistory } from "../state/history.ts";
import { forgettingWarning, replacementDetails } from "../views/state.ts";
import { pauseWarning } from "./blockers.ts";
import { editOf } from "./edit.ts";
import { isBusy, restoreGoal } from "./goal.ts";
import type { Mutation } from "./mutation.ts";
import { ChangedSincePlan } from "./writer.ts";

function requireWritableState(ctl: Ctl, { name, object, ref }: TargetObject): void {
  const see = ctl.suggest(ref.namespace).ctl("explain", name);
  if (isBusy(object))
    throw new Error(`a Job of ${name} is running and may write the state; wait for it, or stop it with cancel`);
  const { reason, message } = conditionOf(object.status, "StateReadable") ?? {};
  if (reason === "RetainedStateFound" || reason === "StateLocked") throw new Error(`${message} See: ${see}`);
}

/**
 * The one way in which `ctl` changes a state: it stores a backup and asks for that to be restored. So the write itself
 * is a Job's, under the lock, and the state that it replaces is backed up first.
 */
export async function replaceState(
  ctl: Ctl,
  target: TargetObject,
  history: StateHistory,
  state: StateFile,
  wording: Pick<Mutation, "reason" | "summary" | "warnings">,
  appliedHash?: string,
): Promise<Mutation> {
  const { name, object, ref } = target;
  requireWritableState(ctl, target);
  const current = await history.currentOrNone();
  const serial = Math.max(history.highestSerial, state.serial) + 1;
  const packed = await packState(Buffer.from(JSON.stringify({ ...state, serial })));
  const { lineage } = state;
  const resources = instancesOf(state).length;
  // Another lineage has never been applied with any inputs of this object.
  const inputsHash = appliedHash ?? (lineage === current?.lineage ? history.inputsHash : undefined);
  const hold: Record<string, string> = hasAnnotation(object, ANNOTATION.hold) ? {} : { [ANNOTATION.hold]: "true" };
  const pause = (value: string | null): object =>
    hasAnnotation(object, ANNOTATION.paused) ? {} : { [ANNOTATION.paused]: value };
  const request = { [ANNOTATION.restoreState]: String(serial) };
  const edit = editOf(target, { annotations: { ...hold, ...request } });
  const difference = compareStates(current, state);
  const suggest = ctl.suggest(ref.namespace);
  return {
    ...wording,
    details: replacementDetails(difference),
    changes: [
      { object: `secret/${backupName(ref, serial)}`, field: "backup", after: counted(resources, "resource") },
      ...edit.changes,
    ],
    warnings: [
      ...forgettingWarning(difference),
      ...wording.warnings,
      `See what an apply would do with: ${suggest.ctl("plan", name)}`,
      `Then end the hold with: ${suggest.ctl("run", name, "retry")}. A plan that changes anything waits for approval.`,
      ...edit.warnings,
      ...pauseWarning(ctl, target),
    ],
    goals: [restoreGoal(target)],
    async apply(writer) {
      if ((await StateHistory.open(ctl, target)).stamp !== history.stamp)
        throw new ChangedSincePlan(`the state of ${name}`);
      // Paused, so that no run takes this serial, and a backup without a state does not read as a lost state.
      await writer.patch(target, () => ({ metadata: { annotations: { ...hold, ...pause("true") } } }), isBusy);
      let asked = {};
      try {
        const content = {
          serial,
          lineage,
          resources,
          inputsHash,
          packed,
          bytes: packed.length,
          checksum: sha256(packed),
        };
        await takeBackup(ctl.kube, ref, content, undefined, ctl.now());
        asked = request;
      } finally {
        // Unconditional: the manager removes handled annotations meanwhile, and the pause must end whatever happened.
        await ctl.kube.patch(target.resource, ref, { metadata: { annotations: { ...asked, ...pause(null) } } });
      }
    },
  };
}
