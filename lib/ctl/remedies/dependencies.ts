import { ANNOTATION, LABEL } from "../../api/keys.ts";
import { GROUP } from "../../api/kinds.ts";
import { CAPI_GROUP, machinePools } from "../../kinds/capi.ts";
import { ownerFieldOf } from "../../kinds/owners.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import {
  fixWith,
  inspectWith,
  nameInMessage,
  ownerName,
  patchCommand,
  type Remedies,
  type Remedy,
  type RemedyContext,
  replaceMachine,
} from "./remedy.ts";

/** Everything that the object's own variables come from. A machine's spec cannot change. */
export function editInputs({ target: { adapter, object, name }, suggest }: RemedyContext, does: string): Remedy {
  const sources = (object.spec.variablesFrom ?? []).map(({ secretRef, configMapRef }) =>
    secretRef ? `secret/${secretRef.name}` : `configmap/${configMapRef?.name}`,
  );
  return fixWith(does, suggest.kubectl("edit", ...sources, ...(adapter.mutable || sources.length === 0 ? [name] : [])));
}

/** A MachinePool keeps in its template the fields that other owners have in their spec. */
function patchOwner(context: RemedyContext, fields: object): string {
  const spec = context.target.adapter.owner === machinePools ? { template: { spec: fields } } : fields;
  return patchCommand(context, { spec }, ownerName(context));
}

function createOwner({ target, suggest }: RemedyContext): Remedy {
  const { kind } = target.adapter.owner;
  return fixWith(
    `Create the ${kind} whose ${ownerFieldOf(target.adapter)} names ${target.name}`,
    suggest.kubectl("apply", "-f", "<FILE>"),
  );
}

function provideCluster({ target, suggest }: RemedyContext): Remedy[] {
  return [
    fixWith(
      `Create the TerraformCluster that the Cluster ${target.ref.cluster} names, if it is missing`,
      suggest.kubectl("apply", "-f", "<FILE>"),
    ),
    inspectWith("See how far the cluster is", suggest.ctl("status", target.ref.cluster ?? "<CLUSTER>")),
  ];
}

export const DEPENDENCY_REMEDIES: Remedies = {
  NotObserved: ({ suggest }) => [
    inspectWith("If this lasts, check that a manager runs and serves this object", suggest.ctl("doctor")),
  ],
  Paused({ target: { name, object, ref }, suggest }) {
    const own = hasAnnotation(object, ANNOTATION.paused);
    return [
      fixWith("Unless a move is under way, resume it", suggest.ctl("resume", own ? name : (ref.cluster ?? name))),
    ];
  },
  WaitingForOwnerDeletion: (context) => [
    fixWith(
      `To have it destroyed, delete the ${context.target.adapter.owner.kind}`,
      context.suggest.kubectl("delete", ownerName(context), "--wait=false"),
    ),
  ],
  WaitingForOwner: (context) => [createOwner(context)],
  OwnerNotFound: (context) => [
    fixWith(
      "Delete the object, which destroys its resources",
      context.suggest.kubectl("delete", context.target.name, "--wait=false"),
    ),
    fixWith(
      `Or create the ${nameInMessage(context, /^The (\S+ \S+) does not exist/, "owner")}`,
      context.suggest.kubectl("apply", "-f", "<FILE>"),
    ),
  ],
  OwnerMismatch(context) {
    const { cause, suggest, target } = context;
    if (cause.message.includes("another UID"))
      return [
        fixWith(
          "Drop the old reference, so that Cluster API sets a new one",
          patchCommand(context, { metadata: { ownerReferences: null } }),
        ),
      ];
    const cluster = nameInMessage(context, /belongs to the cluster (\S+);/, "");
    if (cluster)
      return [
        fixWith(
          "Fix the label",
          suggest.kubectl("label", "--overwrite", target.name, `${LABEL.clusterName}=${labelValue(cluster)}`),
        ),
      ];
    const own = { [ownerFieldOf(target.adapter)]: { apiGroup: GROUP, kind: target.ref.kind, name: target.ref.name } };
    return [fixWith("Point the owner at this object", patchOwner(context, own))];
  },
  ClusterNotTerraform: (context) => [replaceMachine(context, "Delete it, and make one of the cluster's own provider")],
  WaitingForClusterInfrastructure: provideCluster,
  WaitingForBootstrapData(context) {
    const { suggest } = context;
    const secret = nameInMessage(context, /the Secret (\S+) with the key/, "");
    const own = { bootstrap: { dataSecretName: "<SECRET>" } };
    return [
      inspectWith("See what the bootstrap provider waits for", suggest.kubectl("describe", ownerName(context))),
      secret
        ? fixWith(
            "Or provide the data yourself",
            suggest.kubectl("create", "secret", "generic", secret, "--from-file=value=<FILE>"),
          )
        : fixWith("Or name a Secret of your own", patchOwner(context, own)),
    ];
  },
  VariablesSourceNotFound(context) {
    const { cause, suggest } = context;
    const kind = nameInMessage(context, /^The (Secret|ConfigMap) /).toLowerCase();
    const name = nameInMessage(context, /^The \w+ (\S+) in /);
    const label = suggest.kubectl("label", "--overwrite", `${kind}/${name}`, `${LABEL.variables}=true`);
    const create = suggest.kubectl(
      "create",
      kind,
      ...(kind === "secret" ? ["generic"] : []),
      name,
      "--from-env-file=<FILE>",
    );
    const creating = fixWith("Create and label it", `${create} && ${label}`);
    if (!cause.message.includes("lacks")) return [creating];
    return [fixWith("Let modules read it", label), ...(cause.message.includes("does not exist") ? [creating] : [])];
  },
  VariablesInvalid: (context) => [editInputs(context, "Fix the variable")],
  WaitingForDrain: (context) => [
    replaceMachine(context, "Delete the Machine, if nobody has"),
    inspectWith("See how far the drain is", context.suggest.kubectl("describe", ownerName(context))),
  ],
  DependentsExist: ({ target, suggest }) => [
    fixWith(
      "Delete the Cluster, which also deletes its machines and pools",
      suggest.kubectl("delete", `clusters.${CAPI_GROUP}/${target.ref.cluster ?? "<CLUSTER>"}`, "--wait=false"),
    ),
  ],
  WaitingForEndpoint: (context) => [
    fixWith(
      "Unless the control plane provider will set the endpoint, set it",
      patchCommand(context, { spec: { controlPlaneEndpoint: { host: "<HOST>", port: 6443 } } }),
    ),
  ],
  AutoscalingAnnotationsInvalid: (context) => [
    fixWith(
      "Set both bounds",
      context.suggest.kubectl(
        "annotate",
        "--overwrite",
        ownerName(context),
        `${ANNOTATION.autoscalerMin}=<MIN>`,
        `${ANNOTATION.autoscalerMax}=<MAX>`,
      ),
    ),
  ],
};
