import { same } from "../encoding/json.ts";
import { type Family, ownerProblem } from "../kinds/owners.ts";
import { type Driven, drivenSteps } from "../kinds/pool-steps.ts";
import { readRoot } from "../state/records.ts";
import { deriveInputs, type Rendered, sensitiveValues, valuesIn } from "../workspace/inputs/render.ts";
import type { InputsRecord } from "../workspace/record/format.ts";
import type { Desired } from "../workspace/snapshot.ts";
import type { View } from "./context.ts";
import { bootstrapData, currentVariables } from "./inputs.ts";

/** What Cluster API has changed since the pool's last apply. It needs none of the other inputs, so it waits for none. */
export async function observeDriven(
  view: View,
  family: Family,
  record: InputsRecord,
  desired?: Desired,
): Promise<Driven | undefined> {
  const { manager, role, object, ref } = view;
  const { owner, cluster } = family;
  const { inputs, previous, verdicts, memory } = record;
  if (!role.driven || !inputs || !owner || !cluster || ownerProblem(role, object, family)) return undefined;
  if (desired?.rendered?.hash === inputs.hash && !verdicts.driven) return undefined;
  // A damaged record must not stand in the way of the apply that replaces it.
  const files = await readRoot(manager.kube, ref, inputs);
  if (!files) return undefined;
  const bootstrap = desired?.rendered ? undefined : await bootstrapData(view, owner);
  if (bootstrap && "problem" in bootstrap) return undefined;
  const current = desired?.rendered
    ? valuesIn(desired.rendered.files)
    : role.inputs({
        object,
        cluster,
        owner,
        memory,
        member: bootstrap && { exports: {}, failureDomains: [], bootstrap },
      });
  return drivenSteps(role, { files, image: inputs.image }, current, previous?.driven);
}

/** The recorded inputs come first, since new values may name another account, in which nothing would be found. */
export async function observeRotated(view: View, { inputs, failures }: InputsRecord): Promise<Rendered | undefined> {
  const { manager, role, object, ref } = view;
  // A cluster or pool takes up a new value by an apply.
  const failed = object.metadata.deletionTimestamp
    ? failures.destroy
    : !role.mutable && (failures.refresh ?? failures.drift);
  if (!inputs || !failed || !object.spec.variablesFrom?.some(({ secretRef }) => secretRef)) return undefined;
  const current = await currentVariables(view);
  const files = await readRoot(manager.kube, ref, inputs);
  if (!files || "problem" in current) return undefined;
  const changed = Object.entries(sensitiveValues(files)).flatMap(([name, old]) => {
    const now = current.variables.get(name);
    return now?.sensitive && !same(now.value, old) ? [[name, now.value]] : [];
  });
  return changed.length > 0
    ? deriveInputs(role, { files, image: inputs.image }, Object.fromEntries(changed))
    : undefined;
}
