import { ANNOTATION, LABEL } from "../../api/keys.ts";
import { GROUP } from "../../api/kinds.ts";
import { CAPI_GROUP } from "../../kinds/capi.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import {
  fix,
  look,
  named,
  ownerName,
  patch,
  type Remedies,
  type Remedy,
  replaceMachine,
  type Situation,
} from "./situation.ts";

/** Everything that the object's own variables come from. A machine's spec cannot change. */
export function editInputs({ target: { adapter, object, name }, suggest }: Situation, does: string): Remedy {
  const sources = (object.spec.variablesFrom ?? []).map(({ secretRef, configMapRef }) =>
    secretRef ? `secret/${secretRef.name}` : `configmap/${configMapRef?.name}`,
  );
  return fix(does, suggest.kubectl("edit", ...sources, ...(adapter.mutable || sources.length === 0 ? [name] : [])));
}

function createOwner({ target, suggest }: Situation): Remedy {
  const { kind } = target.adapter.owner;
  return fix(
    `Create the ${kind} whose infrastructureRef names ${target.name}`,
    suggest.kubectl("apply", "-f", "<FILE>"),
  );
}

function provideCluster({ target, suggest }: Situation): Remedy[] {
  return [
    fix(
      `Create the TerraformCluster that the Cluster ${target.ref.cluster} names, if it is missing`,
      suggest.kubectl("apply", "-f", "<FILE>"),
    ),
    look("See how far the cluster is", suggest.ctl("status", target.ref.cluster ?? "<CLUSTER>")),
  ];
}

export const DEPENDENCIES: Remedies = {
  NotObserved: ({ suggest }) => [
    look("If this lasts, check that a manager runs and serves this object", suggest.ctl("doctor")),
  ],
  Paused({ target: { name, object, ref }, suggest }) {
    const own = hasAnnotation(object, ANNOTATION.paused);
    return [fix("Unless a move is under way, resume it", suggest.ctl("resume", own ? name : (ref.cluster ?? name)))];
  },
  WaitingForOwnerDeletion: (situation) => [
    fix(
      "If its instances are to go, delete the MachinePool",
      situation.suggest.kubectl("delete", ownerName(situation), "--wait=false"),
    ),
  ],
  WaitingForOwner: (situation) => [createOwner(situation)],
  OwnerNotFound: (situation) => [
    fix(
      "Delete the object, which destroys what it has made",
      situation.suggest.kubectl("delete", situation.target.name, "--wait=false"),
    ),
    fix(
      `Or create the ${named(situation, /^The (\S+ \S+) does not exist/, "owner")}`,
      situation.suggest.kubectl("apply", "-f", "<FILE>"),
    ),
  ],
  OwnerMismatch(situation) {
    const { cause, suggest, target } = situation;
    if (cause.message.includes("another UID"))
      return [
        fix(
          "Drop the old reference, so that Cluster API sets a new one",
          patch(situation, { metadata: { ownerReferences: null } }),
        ),
      ];
    const cluster = named(situation, /belongs to the cluster (\S+);/, "");
    if (cluster)
      return [
        fix(
          "Mend the label",
          suggest.kubectl("label", "--overwrite", target.name, `${LABEL.clusterName}=${labelValue(cluster)}`),
        ),
      ];
    const own = { infrastructureRef: { apiGroup: GROUP, kind: target.ref.kind, name: target.ref.name } };
    const spec = target.adapter.owner.kind === "MachinePool" ? { template: { spec: own } } : own;
    return [fix("Point the owner at this object", patch(situation, { spec }, ownerName(situation)))];
  },
  ClusterNotTerraform: (situation) => [
    replaceMachine(situation, "Delete it, and make one of the cluster's own provider"),
  ],
  WaitingForClusterInfrastructure: provideCluster,
  WaitingForBootstrapData(situation) {
    const { suggest, target } = situation;
    const secret = named(situation, /the Secret (\S+) with the key/, "");
    const own = { bootstrap: { dataSecretName: "<SECRET>" } };
    const spec = target.adapter.owner.kind === "MachinePool" ? { template: { spec: own } } : own;
    return [
      look("See what the bootstrap provider waits for", suggest.kubectl("describe", ownerName(situation))),
      secret
        ? fix(
            "Or bring the data yourself",
            suggest.kubectl("create", "secret", "generic", secret, "--from-file=value=<FILE>"),
          )
        : fix("Or name a Secret of your own", patch(situation, { spec }, ownerName(situation))),
    ];
  },
  VariablesSourceNotFound(situation) {
    const { cause, suggest } = situation;
    const kind = named(situation, /^The (Secret|ConfigMap) /).toLowerCase();
    const name = named(situation, /^The \w+ (\S+) in /);
    const label = suggest.kubectl("label", "--overwrite", `${kind}/${name}`, `${LABEL.variables}=true`);
    const create = suggest.kubectl(
      "create",
      kind,
      ...(kind === "secret" ? ["generic"] : []),
      name,
      "--from-env-file=<FILE>",
    );
    const creating = fix("Create and label it", `${create} && ${label}`);
    if (!cause.message.includes("lacks")) return [creating];
    return [fix("Let modules read it", label), ...(cause.message.includes("does not exist") ? [creating] : [])];
  },
  VariablesInvalid: (situation) => [editInputs(situation, "Mend the variable")],
  WaitingForDrain: (situation) => [
    replaceMachine(situation, "Delete the Machine, if nobody has"),
    look("See how far the drain is", situation.suggest.kubectl("describe", ownerName(situation))),
  ],
  DependentsExist: ({ target, suggest }) => [
    fix(
      "Delete the Cluster, which takes its machines and pools along",
      suggest.kubectl("delete", `clusters.${CAPI_GROUP}/${target.ref.cluster ?? "<CLUSTER>"}`, "--wait=false"),
    ),
  ],
  WaitingForEndpoint: (situation) => [
    fix(
      "Unless the control plane provider will set the endpoint, set it",
      patch(situation, { spec: { controlPlaneEndpoint: { host: "<HOST>", port: 6443 } } }),
    ),
  ],
  AutoscalingAnnotationsInvalid: (situation) => [
    fix(
      "Set both bounds",
      situation.suggest.kubectl(
        "annotate",
        "--overwrite",
        ownerName(situation),
        `${ANNOTATION.autoscalerMin}=<MIN>`,
        `${ANNOTATION.autoscalerMax}=<MAX>`,
      ),
    ),
  ],
};
