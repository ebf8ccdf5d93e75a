import { addonSets, addons } from "../../api/addons.ts";
import type { Ctl } from "../context.ts";
import { show } from "../print.ts";
import { addonNameIn, addonSetNameIn, getTarget, mustGet } from "../refs.ts";
import type { Explanation } from "../views/explain.ts";
import { explainView } from "../views/explain.ts";
import { addonExplanationOf, addonSetExplanationOf } from "./addons.ts";
import { explanationOf } from "./objects.ts";

async function explain(ctl: Ctl, text: string): Promise<Explanation> {
  const [addon, set] = [addonNameIn(text), addonSetNameIn(text)];
  if (addon) return addonExplanationOf(ctl, await mustGet(ctl, addons, addon));
  if (set) return addonSetExplanationOf(ctl, await mustGet(ctl, addonSets, set));
  return explanationOf(ctl, await getTarget(ctl, text));
}

export async function showExplanation(ctl: Ctl, text: string): Promise<undefined> {
  show(ctl, await explain(ctl, text), explainView);
}
