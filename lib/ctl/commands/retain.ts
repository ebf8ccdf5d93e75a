import type { TerraformCluster } from "../../api/schemas/cluster.ts";
import { instancesOf } from "../../state/file.ts";
import { isObserved } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import { unlessForbidden } from "../errors.ts";
import { patchMutation } from "../mutation/edit.ts";
import type { Goal } from "../mutation/goal.ts";
import type { Mutation } from "../mutation/mutation.ts";
import { getTarget } from "../refs.ts";
import { StateHistory } from "../state/history.ts";

export async function planRetain(ctl: Ctl, text: string): Promise<Mutation> {
  const target = await getTarget(ctl, text);
  const { name, object, adapter } = target;
  const unseen: string[] = [];
  const history = await StateHistory.open(ctl, target).catch(
    unlessForbidden(unseen, "Not seen: what will keep running"),
  );
  const state = await history?.currentOrNone();
  const kept = state ? instancesOf(state).map(({ address }) => `  ${address}`) : [];
  const deleting = object.metadata.deletionTimestamp !== undefined;
  const warnings = [
    history && !state && "The state cannot be read, so what will keep running is not known.",
    deleting && `${name} is being deleted, so it is removed as soon as nothing else blocks that.`,
    object.status?.activeJob?.operation === "destroy" && "The running destroy continues. Stop it with cancel.",
    !adapter.member &&
      !(object as TerraformCluster).spec.defaults?.deletionPolicy &&
      "Once the cluster is deleted, its control plane, machines and pools are retained too, unless they set a policy.",
  ];
  const check: Goal["check"] = (now) => (isObserved(now) && !deleting ? { ok: true, message: "Done." } : undefined);
  return patchMutation(
    target,
    { spec: { deletionPolicy: "Retain" } },
    {
      reason: "Retained",
      summary: `Let ${name} be deleted without a destroy. Its state stays for a later object to adopt.`,
      already: `${name} is set to Retain`,
      details: kept.length > 0 ? ["These will keep running:", ...kept] : [],
      warnings: [...unseen, ...warnings],
      goals: [{ target, check }],
    },
  );
}
