import type { TerraformPolicy } from "../../api/kinds.ts";
import { API_VERSION } from "../../api/kinds.ts";
import { compareText } from "../../encoding/text.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import { matchesSelector } from "../../kube/selector.ts";
import type { WorkspaceRef } from "../resources/names.ts";
import type { RunPolicy } from "../run/request.ts";
import type { Workspace } from "../workspace.ts";

/** What selection and rules know of an object. `labels` are those that the manager is going to give it. */
export type PolicySubject = Pick<Workspace, "object" | "labels"> & { ref: Pick<WorkspaceRef, "kind"> };

/** A namespace whose labels have not been read counts as a match, so that no object escapes a policy. */
export function coversNamespace({ spec: { namespaces } }: TerraformPolicy, name: string, found?: ObjectMeta): boolean {
  if (!namespaces || namespaces.list?.includes(name)) return true;
  return namespaces.selector !== undefined && (!found || matchesSelector(namespaces.selector, found.labels ?? {}));
}

/** The policies that cover an object, by name. */
export function selectPolicies(
  policies: Iterable<TerraformPolicy>,
  { object: { metadata }, labels }: PolicySubject,
  namespace: ObjectMeta | undefined,
): TerraformPolicy[] {
  return [...policies]
    .filter((policy) => coversNamespace(policy, metadata.namespace, namespace))
    .filter(({ spec }) => matchesSelector(spec.objectSelector ?? {}, { ...metadata.labels, ...labels }))
    .sort((a, b) => compareText(a.metadata.name, b.metadata.name));
}

/** These come and go with runs, approvals and moves. */
const TRANSIENT_ANNOTATION = /^(captf\.io|clusterctl\.cluster\.x-k8s\.io|kubectl\.kubernetes\.io)\/|\/paused$/;

/** A change of this value makes a held plan run again, so it leaves out what changes by itself or affects no plan. */
function objectForRules({ object: { metadata, spec }, labels, ref }: PolicySubject): RunPolicy["object"] {
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => !TRANSIENT_ANNOTATION.test(key));
  const {
    providerIDList: _,
    writeOutputsToSecret: _secret,
    ...asked
  } = spec as typeof spec & { providerIDList?: unknown };
  return {
    apiVersion: API_VERSION,
    kind: ref.kind,
    metadata: {
      name: metadata.name,
      namespace: metadata.namespace,
      labels: { ...metadata.labels, ...labels },
      annotations: Object.fromEntries(annotations),
    },
    spec: asked,
  };
}

function rulesOf(policies: TerraformPolicy[]): RunPolicy["rules"] {
  return policies.flatMap(({ metadata, spec }) =>
    (spec.rules ?? []).map((rule) => ({ policy: metadata.name, ...rule })),
  );
}

/** What a run of the object must check its plan by, given the policies that cover it. Undefined if they have no rule. */
export function runPolicyFor(selected: TerraformPolicy[], subject: PolicySubject): RunPolicy | undefined {
  const rules = rulesOf(selected);
  return rules.length > 0 ? { rules, object: objectForRules(subject) } : undefined;
}
