import { same } from "../encoding/json.ts";
import { deriveInputs, type Rendered, type RootFiles, valuesIn } from "../workspace/inputs/render.ts";
import type { RunRequest } from "../workspace/run/request.ts";
import type { Role } from "./adapter.ts";

/** The inputs that were last applied, with some of those that Cluster API drives brought up to date. */
export interface DrivenStep {
  kind: NonNullable<RunRequest["driven"]>;
  inputs: Rendered;
}

export interface Driven {
  /** In the order in which they are to be tried. */
  steps: DrivenStep[];
  /** The hash that the inputs have once every step is applied. If the current ones differ, more has changed. */
  finalHash: string;
}

const BOOTSTRAP = ["bootstrap_data", "bootstrap_format"];
const SIZE = ["replicas", "autoscaling"];
const ROLLOUT = ["kubernetes_version", "node_labels"];
export const DRIVEN_INPUTS = [...BOOTSTRAP, ...SIZE, ...ROLLOUT];

export const pick = (values: Record<string, unknown>, names: string[]): Record<string, unknown> =>
  Object.fromEntries(names.map((name) => [name, values[name]]));

/**
 * New bootstrap data is applied apart from a new size, which may end instances, so that it cannot replace them under
 * that cover. A rollout takes everything along, since its new instances need data that is valid.
 */
export function drivenSteps(
  role: Role,
  applied: { files: RootFiles; image: string },
  current: Record<string, unknown>,
  unfinished?: DrivenStep["kind"],
): Driven {
  const before = valuesIn(applied.files);
  const withCurrent = (names: string[]): Rendered => deriveInputs(role, applied, pick(current, names));
  const differs = (names: string[]): boolean => !same(pick(before, names), pick(current, names));
  const [unchanged, all] = [withCurrent([]), withCurrent(DRIVEN_INPUTS)];
  const steps: DrivenStep[] = differs(ROLLOUT)
    ? [{ kind: "scaling", inputs: all }]
    : [
        // An autoscaler's count changes no hash, but a module must not be handed an old one.
        {
          kind: "bootstrap",
          inputs: withCurrent([...BOOTSTRAP, ...(differs(["autoscaling"]) ? [] : (role.unhashed?.(current) ?? []))]),
        },
        { kind: "scaling", inputs: withCurrent(SIZE) },
      ];
  return {
    steps: steps.filter(({ kind, inputs }) => kind === unfinished || inputs.hash !== unchanged.hash),
    finalHash: all.hash,
  };
}
