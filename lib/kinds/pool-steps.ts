import { jsonEqual } from "../encoding/json.ts";
import type { AppliedRoot, ModuleInterface } from "../workspace/inputs/render.ts";
import { deriveInputs, type RenderedInputs, valuesIn } from "../workspace/inputs/render.ts";
import type { DrivenInputs, DrivenStep } from "../workspace/workspace.ts";

const BOOTSTRAP = ["bootstrap_data", "bootstrap_format"];
const SIZE = ["replicas", "autoscaling"];
const ROLLOUT = ["kubernetes_version", "node_labels"];
const DRIVEN_INPUTS = [...BOOTSTRAP, ...SIZE, ...ROLLOUT];

const pick = (values: Record<string, unknown>, names: string[]): Record<string, unknown> =>
  Object.fromEntries(names.map((name) => [name, values[name]]));

/**
 * New bootstrap data is applied apart from a new size, which may end instances, so that it cannot replace them under
 * that cover. A rollout takes everything along, since its new instances need data that is valid.
 */
export function poolSteps(
  module: ModuleInterface,
  applied: AppliedRoot,
  current: Record<string, unknown>,
  unfinished?: DrivenStep["kind"],
): DrivenInputs {
  const before = valuesIn(applied.files);
  const withCurrent = (names: string[]): RenderedInputs => deriveInputs(module, applied, pick(current, names));
  const differs = (names: string[]): boolean => !jsonEqual(pick(before, names), pick(current, names));
  const [unchanged, all] = [withCurrent([]), withCurrent(DRIVEN_INPUTS)];
  // An autoscaler's count changes no hash, but a module must not be handed an old one.
  const bootstrap: DrivenStep = {
    kind: "bootstrap",
    inputs: withCurrent([...BOOTSTRAP, ...(differs(["autoscaling"]) ? [] : (module.unhashed?.(current) ?? []))]),
  };
  // A new size would take the data of an unfinished apply along.
  const apart: DrivenStep[] =
    unfinished === "bootstrap" ? [bootstrap] : [bootstrap, { kind: "scaling", inputs: withCurrent(SIZE) }];
  const due = (steps: DrivenStep[]): DrivenStep[] =>
    steps.filter(({ kind, inputs }) => kind === unfinished || inputs.hash !== unchanged.hash);
  return differs(ROLLOUT)
    ? { steps: due([{ kind: "scaling", inputs: all, rollout: true }]), meanwhile: due(apart), finalHash: all.hash }
    : { steps: due(apart), finalHash: all.hash };
}
