import type { Operation } from "../api/contract.ts";
import { applyDriven, applyGuarded } from "./apply.ts";
import { type Bench, command, type Workbench } from "./commands.ts";
import { applyChanges, destroy } from "./mutate.ts";
import { announced, makePlan, NO_CHANGES, offer, planAgain } from "./plan.ts";
import { refresh } from "./refresh.ts";

const validate = (bench: Bench): Promise<unknown> => command(bench, "validate", ["validate", "-no-color"]);

/** The steps that follow `init`, for each operation that works on the module. */
export const OPERATION_STEPS: Record<Exclude<Operation, "restore">, (bench: Workbench) => Promise<unknown>> = {
  async apply(bench) {
    const { guard, driven } = bench.session.request;
    await validate(bench);
    if (driven) return applyDriven(bench, driven);
    return guard ? applyGuarded(bench, guard) : applyChanges(bench);
  },
  refresh,
  destroy,
  async plan(bench) {
    await validate(bench);
    const first = await makePlan(bench);
    const summary = announced(bench, first);
    if (first === NO_CHANGES) bench.session.result.plan = summary;
    else await offer(bench, (await planAgain(bench, first)).summary);
  },
  async drift(bench) {
    const plan = (await refresh(bench)) ?? (await makePlan(bench, "-refresh=false"));
    bench.session.result.plan = announced(bench, plan);
  },
};
