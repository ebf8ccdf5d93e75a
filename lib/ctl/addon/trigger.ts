import { ADDON, type Addon } from "../../api/addons.ts";
import type { Ctl } from "../context.ts";
import { NotApplicable } from "../errors.ts";
import { editOf } from "../mutation/edit.ts";
import type { GoalResult } from "../mutation/goal.ts";
import type { Mutation } from "../mutation/mutation.ts";
import { findAddon } from "../refs.ts";

/** Why the manager would not apply now. */
function whyNotApplying({ metadata, status }: Addon): string | undefined {
  if (metadata.deletionTimestamp) return "It is being deleted.";
  const { state = "Enabled", reason } = status?.disableStatus ?? {};
  if (state !== "Enabled") return `It is not enabled. ${reason}`;
  const seen = status?.observedGeneration === metadata.generation;
  if (seen && metadata.annotations?.[ADDON.revision] && !status?.revision)
    return "Its sources or images have changed, and its set's rollout has not reached it.";
  return status?.conditions?.find(({ type, status }) => type === "Paused" && status === "True")?.message;
}

export async function planTrigger(ctl: Ctl, text: string, button: string): Promise<Mutation> {
  const subject = await findAddon(ctl, text);
  const { name, object } = subject;
  const { uiButtons = [] } = object.spec.restartOn ?? {};
  if (!uiButtons.includes(button)) {
    const next = uiButtons.length > 0 ? `it has ${uiButtons.join(", ")}` : "add one to spec.restartOn.uiButtons";
    throw new NotApplicable(`${name} has no button ${button}; ${next}`);
  }
  const edit = editOf(subject, { annotations: { [ADDON.trigger]: `${button}@${new Date(ctl.now()).toISOString()}` } });
  const obstacle = whyNotApplying(object);
  // Read at the time of the write, since an apply may end while the user reads the preview.
  let before: string | undefined;
  const check = (addon: Addon): GoalResult | undefined => {
    const { lastApplyTime, error } = addon.status ?? {};
    if (lastApplyTime && lastApplyTime !== before)
      return error ? { ok: false, message: `The apply failed: ${error}` } : { ok: true, message: "Done." };
    const message = whyNotApplying(addon);
    return message ? { ok: false, message } : undefined;
  };
  return {
    reason: "Triggered",
    summary: `Apply ${name} to the cluster ${object.spec.clusterName} again.`,
    changes: edit.changes,
    warnings: [obstacle && `Nothing is applied for now. ${obstacle}`, ...edit.warnings],
    goals: [{ target: subject, check }],
    async apply(writer) {
      before = (await writer.patch(subject, () => edit.patch)).status?.lastApplyTime;
    },
  };
}
