import { LABEL } from "../api/keys.ts";
import { newCondition } from "../catalog/conditions.ts";
import { jsonEqual } from "../encoding/json.ts";
import { readContractInputs, readDrivenValues } from "../kinds/inputs.ts";
import type { Owners } from "../kinds/owners.ts";
import { type ConfigMap, configMaps, type Secret, secrets } from "../kube/builtin.ts";
import { readRoot } from "../state/records.ts";
import type { RenderedInputs } from "../workspace/inputs/render.ts";
import { deriveInputs, renderInputs, valuesIn } from "../workspace/inputs/render.ts";
import { sensitiveValues } from "../workspace/inputs/secrets.ts";
import { mergeVariables, type VariableSource, type Variables } from "../workspace/inputs/variables.ts";
import type { WorkspaceRecord } from "../workspace/record/format.ts";
import type { DesiredInputs, DrivenInputs, MissingInput } from "../workspace/workspace.ts";
import type { ObserveContext } from "./context.ts";
import { objectReader } from "./reader.ts";

function entriesOf(kind: VariableSource["kind"], source: Secret & ConfigMap): VariableSource["data"] {
  const decode = (data: Record<string, string> | undefined, encoding: BufferEncoding): VariableSource["data"] =>
    Object.entries(data ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)]);
  return [...decode(source.data, kind === "Secret" ? "base64" : "utf8"), ...decode(source.binaryData, "base64")];
}

async function variableSources({
  manager,
  read,
  object,
  proposed,
}: ObserveContext): Promise<VariableSource[] | MissingInput> {
  const sources: VariableSource[] = [];
  for (const { secretRef, configMapRef, optional, format = "String" } of object.spec.variablesFrom ?? []) {
    const kind = secretRef ? "Secret" : "ConfigMap";
    const key = { namespace: object.metadata.namespace, name: (secretRef ?? configMapRef)?.name ?? "" };
    read.get(secretRef ? manager.caches.variableSecrets : manager.caches.variableConfigMaps, key);
    const given = proposed?.configMaps?.find(({ name }) => name === configMapRef?.name);
    const found = given
      ? { ...given, metadata: { ...key, labels: given.labels } }
      : await manager.kube.get<Secret & ConfigMap>(secretRef ? secrets : configMaps, key);
    if (found?.metadata.labels?.[LABEL.variables] === "true")
      sources.push({ kind, name: key.name, format, data: entriesOf(kind, found) });
    else if (found || !optional) {
      const fault = found ? "lacks" : "does not exist. Create it with";
      const message = `The ${kind} ${key.name} in variablesFrom ${fault} the label ${LABEL.variables}=true.`;
      return { problem: newCondition("DependenciesReady", "VariablesSourceNotFound", message) };
    }
  }
  return sources;
}

async function currentVariables(context: ObserveContext): Promise<{ variables: Variables } | MissingInput> {
  const sources = await variableSources(context);
  return "problem" in sources ? sources : mergeVariables(context.adapter, sources, context.object.spec.variables);
}

/** Renders the inputs as they are now, or says what is missing. */
export async function observeDesired(
  context: ObserveContext,
  owners: Owners,
  record: WorkspaceRecord,
): Promise<DesiredInputs> {
  const given = await readContractInputs(objectReader(context), { ...context, owners }, record);
  if ("problem" in given) return given;
  const merged = await currentVariables(context);
  if ("problem" in merged) return merged;
  const { emptyTemplateTag } = record.fromGo ?? {};
  return {
    rendered: renderInputs(context.adapter, { ...given, emptyTemplateTag }, merged.variables),
    variables: [...merged.variables.keys()],
  };
}

/** What Cluster API has changed since the last apply. */
export async function observeDriven(
  context: ObserveContext,
  owners: Owners,
  record: WorkspaceRecord,
  desired?: DesiredInputs,
): Promise<DrivenInputs | undefined> {
  const { manager, adapter, ref } = context;
  const { inputs, previous, verdicts } = record;
  if (!adapter.drivenSteps || !inputs || (desired?.rendered?.hash === inputs.hash && !verdicts.driven))
    return undefined;
  // A damaged record must not stand in the way of the apply that replaces it.
  const files = await readRoot(manager.kube, ref, inputs);
  if (!files) return undefined;
  const current = desired?.rendered
    ? valuesIn(desired.rendered.files)
    : await readDrivenValues(objectReader(context), { ...context, owners }, record);
  return current && adapter.drivenSteps({ files, image: inputs.image }, current, previous?.driven);
}

/** The recorded inputs are tried first, since new values may name another account, in which nothing would be found. */
export async function observeRotated(
  context: ObserveContext,
  { inputs, failures }: WorkspaceRecord,
): Promise<RenderedInputs | undefined> {
  const { manager, adapter, object, ref } = context;
  // A mutable object gets a new value by an apply.
  const failed = object.metadata.deletionTimestamp
    ? failures.destroy
    : !adapter.mutable && (failures.refresh ?? failures.drift);
  if (!inputs || !failed || !object.spec.variablesFrom?.some(({ secretRef }) => secretRef)) return undefined;
  const current = await currentVariables(context);
  const files = await readRoot(manager.kube, ref, inputs);
  if (!files || "problem" in current) return undefined;
  const changed = Object.entries(sensitiveValues(files)).flatMap(([name, old]) => {
    const now = current.variables.get(name);
    return now?.sensitive && !jsonEqual(now.value, old) ? [[name, now.value]] : [];
  });
  return changed.length > 0
    ? deriveInputs(adapter, { files, image: inputs.image }, Object.fromEntries(changed))
    : undefined;
}
