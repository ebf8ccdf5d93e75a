import { ANNOTATION, UNTIL_RECOVERED } from "../api/keys.ts";
import type { TerraformObject } from "../api/kinds.ts";
import type { CapiOwner, MachineSpec } from "../kinds/capi.ts";
import type { CoreEvent, Job, Pod } from "../kube/builtin.ts";
import { managedFieldsFor } from "../kube/managed-fields.ts";
import { identityOnly, type KubeObject, type ObjectMeta } from "../kube/resource.ts";
import { PIN_PATH } from "../workspace/inputs/pin.ts";

export function withoutLastApplied<T extends { metadata: ObjectMeta }>(object: T): T {
  if (!object.metadata.annotations?.[ANNOTATION.lastApplied]) return object;
  const { [ANNOTATION.lastApplied]: _, ...annotations } = object.metadata.annotations;
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** Of the managed fields, which would be the larger part of the object, only who owns a pin is kept. */
export function trimTerraformObject(object: TerraformObject, whole: TerraformObject): TerraformObject {
  const managedFields = managedFieldsFor(whole.metadata, PIN_PATH);
  return withoutLastApplied(
    managedFields.length > 0 ? { ...object, metadata: { ...object.metadata, managedFields } } : object,
  );
}

export function metadataOnly({ metadata }: KubeObject): KubeObject {
  return withoutLastApplied({ metadata });
}

export function identityAndLabel(label: string): (object: KubeObject) => KubeObject {
  return (object) => {
    const value = object.metadata.labels?.[label];
    const { metadata } = identityOnly(object);
    return { metadata: value ? { ...metadata, labels: { [label]: value } } : metadata };
  };
}

const OWNER_ANNOTATIONS: string[] = [
  ANNOTATION.remediateMachine,
  ANNOTATION.remediationRequested,
  ANNOTATION.skipRemediation,
  ANNOTATION.replicasManagedBy,
  ANNOTATION.autoscalerMin,
  ANNOTATION.autoscalerMax,
  ANNOTATION.protect,
  ANNOTATION.holdFirstApply,
];

function trimMachineSpec({ infrastructureRef, bootstrap, version, failureDomain }: MachineSpec): MachineSpec {
  return {
    infrastructureRef,
    bootstrap: bootstrap && {
      dataSecretName: bootstrap.dataSecretName,
      configRef: bootstrap.configRef && { kind: bootstrap.configRef.kind },
    },
    version,
    failureDomain,
  };
}

export function trimCapi({ metadata, spec = {}, status = {} }: CapiOwner): CapiOwner {
  const { name, namespace, uid, resourceVersion, generation, labels, deletionTimestamp } = metadata;
  const { paused, controlPlaneRef, controlPlaneEndpoint, topology, clusterNetwork } = spec;
  const { clusterName, replicas, failureDomains, template } = spec;
  const recovering = metadata.annotations?.[ANNOTATION.skipRemediation] === UNTIL_RECOVERED;
  const marks = Object.entries(metadata.annotations ?? {}).filter(([key]) => OWNER_ANNOTATIONS.includes(key));
  return {
    metadata: {
      name,
      namespace,
      uid,
      resourceVersion,
      generation,
      labels,
      deletionTimestamp,
      annotations: Object.fromEntries(marks),
    },
    spec: {
      ...trimMachineSpec(spec),
      paused,
      controlPlaneRef,
      controlPlaneEndpoint,
      clusterNetwork,
      topology: topology && { version: topology.version },
      clusterName,
      replicas,
      failureDomains,
      template: template && {
        metadata: { labels: template.metadata?.labels },
        spec: trimMachineSpec(template.spec ?? {}),
      },
    },
    status: {
      initialization: status.initialization,
      controlPlane: status.controlPlane?.versions && {
        versions: status.controlPlane.versions.slice(0, 1).map(({ version }) => ({ version })),
      },
      conditions: status.conditions?.flatMap(({ type, status, reason }) =>
        type === "Deleting" || (recovering && type === "InfrastructureReady") ? [{ type, status, reason }] : [],
      ),
    },
  };
}

export function trimJob({ metadata: { ownerReferences: _, ...metadata }, status }: Job): Job {
  const conditions = status?.conditions?.filter(({ type }) => ["Complete", "Failed", "FailureTarget"].includes(type));
  return { metadata, status: { conditions } };
}

export function trimPod({
  metadata: { name, namespace, resourceVersion, labels, deletionTimestamp },
  spec,
  status = {},
}: Pod): Pod {
  const brief = (statuses: typeof status.containerStatuses): typeof statuses =>
    statuses?.map(({ name, image, imageID, state, ready, restartCount }) => ({
      name,
      image,
      imageID,
      state,
      ready,
      restartCount,
    }));
  return {
    metadata: { name, namespace, resourceVersion, labels, deletionTimestamp },
    spec: deletionTimestamp ? { nodeName: spec?.nodeName, containers: [] } : undefined,
    status: {
      phase: status.phase,
      reason: status.reason,
      message: status.message,
      conditions: status.conditions?.filter(({ type }) => type === "PodScheduled" || type === "DisruptionTarget"),
      containerStatuses: brief(status.containerStatuses),
      initContainerStatuses: brief(status.initContainerStatuses?.filter(({ state }) => state?.waiting)),
    },
  };
}

export function trimEvent({ metadata, involvedObject: { name }, message }: CoreEvent): CoreEvent {
  return { ...identityOnly({ metadata }), involvedObject: { name }, message };
}
