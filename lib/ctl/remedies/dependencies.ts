import { ANNOTATION, LABEL } from "../../api/keys.ts";
import { GROUP } from "../../api/kinds.ts";
import { CAPI_GROUP, clusters, machinePools } from "../../kinds/capi.ts";
import { ownerFieldOf } from "../../kinds/owners.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import { fixWith, inspectWith, type Remedies, type Remedy, type RemedyTools } from "./remedy.ts";

/** Everything that the object's own variables come from. A machine's spec cannot change. */
export function editInputs({ adapter, object, name, kubectl }: RemedyTools, does: string): Remedy {
  const sources = (object.spec.variablesFrom ?? []).map(({ secretRef, configMapRef }) =>
    secretRef ? `secret/${secretRef.name}` : `configmap/${configMapRef?.name}`,
  );
  return fixWith(does, kubectl("edit", ...sources, ...(adapter.mutable || sources.length === 0 ? [name] : [])));
}

/** A MachinePool keeps in its template the fields that other owners have in their spec. */
function patchOwner({ adapter, owner, patch }: RemedyTools, fields: object): string {
  return patch({ spec: adapter.owner === machinePools ? { template: { spec: fields } } : fields }, owner);
}

export const DEPENDENCY_REMEDIES: Remedies = {
  NotObserved: ({ ctl }) => [
    inspectWith("If this lasts, check that a manager runs and serves this object", ctl("doctor")),
  ],
  Paused({ name, object, ref, ctl }) {
    const own = hasAnnotation(object, ANNOTATION.paused);
    return [fixWith("Unless a move is under way, resume it", ctl("resume", own ? name : (ref.cluster ?? name)))];
  },
  WaitingForOwnerDeletion: ({ adapter, deleteOwner }) => [
    deleteOwner(`To have it destroyed, delete the ${adapter.owner.kind}`),
  ],
  WaitingForOwner({ adapter, name, kubectl }) {
    const does = `Create the ${adapter.owner.kind} whose ${ownerFieldOf(adapter)} names ${name}`;
    return [fixWith(does, kubectl("apply", "-f", "<FILE>"))];
  },
  OwnerNotFound: ({ name, kubectl, named }) => [
    fixWith("Delete the object, which destroys its resources", kubectl("delete", name, "--wait=false")),
    fixWith(`Or create the ${named(/^The (\S+ \S+) does not exist/, "owner")}`, kubectl("apply", "-f", "<FILE>")),
  ],
  OwnerMismatch(tools) {
    const { message, name, ref, kubectl, patch, named } = tools;
    const drop = patch({ metadata: { ownerReferences: null } });
    if (message.includes("another UID"))
      return [fixWith("Drop the old reference, so that Cluster API sets a new one", drop)];
    const cluster = named(/belongs to the cluster (\S+);/, "");
    if (cluster)
      return [
        fixWith("Fix the label", kubectl("label", "--overwrite", name, `${LABEL.clusterName}=${labelValue(cluster)}`)),
      ];
    const own = { [ownerFieldOf(tools.adapter)]: { apiGroup: GROUP, kind: ref.kind, name: ref.name } };
    return [fixWith("Point the owner at this object", patchOwner(tools, own))];
  },
  ClusterNotTerraform: ({ adapter, owner, kubectl, deleteOwner }) => [
    // The owner of a control plane is the whole Cluster.
    adapter.owner === clusters
      ? fixWith("Name a control plane of the cluster's own provider", kubectl("edit", owner))
      : deleteOwner("Delete it, and make one of the cluster's own provider"),
  ],
  WaitingForClusterInfrastructure: ({ ref, ctl, kubectl }) => [
    fixWith(
      `Create the TerraformCluster that the Cluster ${ref.cluster} names, if it is missing`,
      kubectl("apply", "-f", "<FILE>"),
    ),
    inspectWith("See how far the cluster is", ctl("status", ref.cluster ?? "<CLUSTER>")),
  ],
  WaitingForBootstrapData(tools) {
    const { owner, kubectl, named } = tools;
    const secret = named(/the Secret (\S+) with the key/, "");
    const own = { bootstrap: { dataSecretName: "<SECRET>" } };
    const create = kubectl("create", "secret", "generic", secret, "--from-file=value=<FILE>");
    return [
      inspectWith("See what the bootstrap provider waits for", kubectl("describe", owner)),
      secret
        ? fixWith("Or provide the data yourself", create)
        : fixWith("Or name a Secret of your own", patchOwner(tools, own)),
    ];
  },
  VariablesSourceNotFound({ message, kubectl, named }) {
    const kind = named(/^The (Secret|ConfigMap) /).toLowerCase();
    const name = named(/^The \w+ (\S+) in /);
    const label = kubectl("label", "--overwrite", `${kind}/${name}`, `${LABEL.variables}=true`);
    const create = kubectl("create", kind, ...(kind === "secret" ? ["generic"] : []), name, "--from-env-file=<FILE>");
    const creating = fixWith("Create and label it", `${create} && ${label}`);
    if (!message.includes("lacks")) return [creating];
    return [fixWith("Let modules read it", label), ...(message.includes("does not exist") ? [creating] : [])];
  },
  VariablesInvalid: (tools) => [editInputs(tools, "Fix the variable")],
  WaitingForDrain: ({ owner, kubectl, deleteOwner }) => [
    deleteOwner("Delete the Machine, if nobody has"),
    inspectWith("See how far the drain is", kubectl("describe", owner)),
  ],
  DependentsExist({ ref, kubectl }) {
    const command = kubectl("delete", `clusters.${CAPI_GROUP}/${ref.cluster ?? "<CLUSTER>"}`, "--wait=false");
    return [fixWith("Delete the Cluster, which also deletes its machines and pools", command)];
  },
  WaitingForEndpoint({ patch }) {
    const command = patch({ spec: { controlPlaneEndpoint: { host: "<HOST>", port: 6443 } } });
    return [fixWith("Unless the control plane provider will set the endpoint, set it", command)];
  },
  AutoscalingAnnotationsInvalid({ owner, kubectl }) {
    const bounds = [`${ANNOTATION.autoscalerMin}=<MIN>`, `${ANNOTATION.autoscalerMax}=<MAX>`];
    return [fixWith("Set both bounds", kubectl("annotate", "--overwrite", owner, ...bounds))];
  },
};
