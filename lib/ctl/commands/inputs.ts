import { readBlob } from "../../state/records.ts";
import type { RootFiles } from "../../workspace/inputs/render.ts";
import type { Ctl } from "../context.ts";
import { observeTarget } from "../observe.ts";
import { show } from "../print.ts";
import { getTarget } from "../refs.ts";
import { compareInputs, inputsView } from "../views/inputs.ts";

export async function showInputs(ctl: Ctl, text: string): Promise<undefined> {
  const target = await getTarget(ctl, text);
  const { snapshot, desired } = await observeTarget(ctl, target, []);
  const stored = snapshot.record.inputs;
  const files: RootFiles | undefined = stored && JSON.parse(await readBlob(ctl.kube, target.ref, stored.blob));
  const { rendered, problem } = await desired();
  const report = {
    object: target.name,
    recordedHash: stored?.hash,
    currentHash: rendered?.hash,
    mutable: target.adapter.mutable,
    problem: problem?.message,
    inputs: compareInputs(stored && files && { image: stored.image, files }, rendered),
  };
  show(ctl, report, inputsView);
}
