import { ANNOTATION, LABEL } from "../api/keys.ts";
import { WORKLOADS, type Workload } from "../api/kinds.ts";
import { type Finding, finding } from "../catalog/conditions.ts";
import { memoOf } from "../controllers/manager.ts";
import { parseExact } from "../encoding/json.ts";
import type { Exported, MemberSources } from "../kinds/adapter.ts";
import { type Member, machineSpecOf } from "../kinds/capi.ts";
import { clusterProblem, type Family, hasAnnotation, ownerProblem } from "../kinds/owners.ts";
import { type ConfigMap, configMaps, type Secret, secrets } from "../kube/builtin.ts";
import { readBlob } from "../state/records.ts";
import { render } from "../workspace/inputs/render.ts";
import { mergeVariables, type VariableSource, type Variables } from "../workspace/inputs/variables.ts";
import type { InputsRecord } from "../workspace/record/format.ts";
import { refOf } from "../workspace/resources/names.ts";
import type { Desired } from "../workspace/snapshot.ts";
import { workKey } from "./caches.ts";
import type { View } from "./context.ts";
import { observeRecord } from "./stored.ts";

type Lacking = { problem: Finding; recheck?: boolean };

function entriesOf(kind: VariableSource["kind"], source: Secret & ConfigMap): VariableSource["data"] {
  const decode = (data: Record<string, string> | undefined, encoding: BufferEncoding): VariableSource["data"] =>
    Object.entries(data ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)]);
  return [...decode(source.data, kind === "Secret" ? "base64" : "utf8"), ...decode(source.binaryData, "base64")];
}

async function variableSources({ manager, read, object }: View): Promise<VariableSource[] | Lacking> {
  const sources: VariableSource[] = [];
  for (const { secretRef, configMapRef, optional, format = "String" } of object.spec.variablesFrom ?? []) {
    const kind = secretRef ? "Secret" : "ConfigMap";
    const key = { namespace: object.metadata.namespace, name: (secretRef ?? configMapRef)?.name ?? "" };
    read.get(secretRef ? manager.caches.variableSecrets : manager.caches.variableConfigMaps, key);
    const found = await manager.kube.get<Secret & ConfigMap>(secretRef ? secrets : configMaps, key);
    if (found?.metadata.labels?.[LABEL.variables] === "true")
      sources.push({ kind, name: key.name, format, data: entriesOf(kind, found) });
    else if (found || !optional) {
      const fault = found ? "lacks" : "does not exist. Create it with";
      const message = `The ${kind} ${key.name} in variablesFrom ${fault} the label ${LABEL.variables}=true.`;
      return { problem: finding("DependenciesReady", "VariablesSourceNotFound", message) };
    }
  }
  return sources;
}

async function clusterExports(view: View, infraCluster: Workload): Promise<Exported | undefined> {
  if (hasAnnotation(infraCluster, ANNOTATION.managedBy)) {
    return { exports: {}, failureDomains: (infraCluster.status?.failureDomains ?? []).map(({ name }) => name).sort() };
  }
  const ref = refOf("TerraformCluster", infraCluster.metadata);
  const { record, metadata } = await observeRecord(view, ref);
  const id = record?.exports;
  // The exports of a retained cluster are not those of the new one that bears its name.
  if (!id || metadata?.labels?.[LABEL.retainedFrom]) return undefined;
  const memo = memoOf(view.manager, workKey(ref));
  if (memo.exports?.id !== id)
    memo.exports = { id, value: parseExact(await readBlob(view.manager.kube, ref, id)) as Exported };
  return memo.exports.value;
}

export async function bootstrapData(
  { manager, read, ref }: View,
  owner: Member,
): Promise<MemberSources["bootstrap"] | Lacking> {
  const waiting = (message: string): Finding => finding("DependenciesReady", "WaitingForBootstrapData", message);
  const name = machineSpecOf(owner).bootstrap?.dataSecretName;
  if (!name) return { problem: waiting("Waiting for the bootstrap provider to set bootstrap.dataSecretName.") };
  const key = { namespace: ref.namespace, name };
  read.get(manager.caches.bootstrapSecrets, key);
  const { value, format } = (await manager.kube.get(secrets, key))?.data ?? {};
  if (value === undefined)
    return { problem: waiting(`Waiting for the Secret ${name} with the key value.`), recheck: true };
  return {
    data: value,
    format:
      Buffer.from(format ?? "", "base64")
        .toString()
        .trim() || "cloud-config",
  };
}

async function memberSources(view: View, owner: Member, infraCluster: Workload): Promise<MemberSources | Lacking> {
  const exports = await clusterExports(view, infraCluster);
  if (!exports) {
    const message = `Waiting for the exports of the TerraformCluster ${infraCluster.metadata.name}.`;
    return { problem: finding("DependenciesReady", "WaitingForClusterExports", message) };
  }
  const bootstrap = await bootstrapData(view, owner);
  return "problem" in bootstrap ? bootstrap : { ...exports, bootstrap };
}

export async function currentVariables(view: View): Promise<{ variables: Variables } | Lacking> {
  const sources = await variableSources(view);
  return "problem" in sources
    ? sources
    : mergeVariables(WORKLOADS[view.role.kind].role, sources, view.object.spec.variables);
}

/** Renders the inputs as they are now, or says what is lacking. */
export async function observeDesired(view: View, family: Family, record: InputsRecord): Promise<Desired> {
  const { role, object } = view;
  const { owner, cluster, infraCluster } = family;
  const problem =
    ownerProblem(role, object, family) ?? (role.member && cluster ? clusterProblem(cluster, infraCluster) : undefined);
  if (problem || !owner || !cluster) return { problem: problem as Finding };
  const member = infraCluster && (await memberSources(view, owner, infraCluster));
  if (member && "problem" in member) return member;
  const merged = await currentVariables(view);
  if ("problem" in merged) return merged;
  return { rendered: render(role, { object, cluster, owner, member, memory: record.memory }, merged.variables) };
}
