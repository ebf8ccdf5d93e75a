import { ADDON, type Addon } from "../../api/addons.ts";
import type { Ctl } from "../context.ts";
import { editOf } from "../mutation/edit.ts";
import type { Ending } from "../mutation/goal.ts";
import type { Plan } from "../mutation/plan.ts";
import { findAddon } from "./find.ts";

/** Why the manager would not apply now. */
function obstacleOf({ metadata, status }: Addon): string | undefined {
  if (metadata.deletionTimestamp) return "It is being deleted.";
  const { state = "Enabled", reason } = status?.disableStatus ?? {};
  if (state !== "Enabled") return `It is not enabled. ${reason}`;
  return status?.conditions?.find(({ type, status }) => type === "Paused" && status === "True")?.message;
}

export async function trigger(ctl: Ctl, text: string, button: string): Promise<Plan> {
  const subject = await findAddon(ctl, text);
  const { name, object } = subject;
  const { uiButtons = [] } = object.spec.restartOn ?? {};
  if (!uiButtons.includes(button)) {
    const next = uiButtons.length > 0 ? `it has ${uiButtons.join(", ")}` : "add one to spec.restartOn.uiButtons";
    throw new Error(`${name} has no button ${button}; ${next}`);
  }
  const edit = editOf(subject, { annotations: { [ADDON.trigger]: `${button}@${new Date(ctl.now()).toISOString()}` } });
  const obstacle = obstacleOf(object);
  // As of the write: an apply may end while someone reads the plan.
  let before: string | undefined;
  const judge = (addon: Addon): Ending | undefined => {
    const { lastApplyTime, error } = addon.status ?? {};
    if (lastApplyTime && lastApplyTime !== before)
      return error ? { ok: false, message: `The apply failed: ${error}` } : { ok: true, message: "Done." };
    const message = obstacleOf(addon);
    return message ? { ok: false, message } : undefined;
  };
  return {
    reason: "Triggered",
    summary: `Apply ${name} to the cluster ${object.spec.clusterName} again.`,
    details: [],
    changes: edit.changes,
    warnings: [...(obstacle ? [`Nothing is applied for now. ${obstacle}`] : []), ...edit.warnings],
    goals: [{ target: subject, judge }],
    async apply(journal) {
      before = (await journal.patch(subject, () => edit.patch)).status?.lastApplyTime;
    },
  };
}
