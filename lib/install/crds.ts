import { z } from "zod";
import { ADDON_GROUP, addonSets, addons, imageMaps } from "../api/addons.ts";
import { LABEL } from "../api/keys.ts";
import { API_VERSION, GROUP, type KindDefinition, type PrinterColumn, terraformPolicies } from "../api/kinds.ts";
import { addonSpec, addonStatus, imageMapSpec, imageMapStatus } from "../api/schemas/addon.ts";
import { addonSetSpec, addonSetStatus } from "../api/schemas/addon-set.ts";
import { opt, stringMap, withRules } from "../api/schemas/fields.ts";
import { identitySpec, identityStatus } from "../api/schemas/identity.ts";
import {
  noBootstrapSpec,
  noBootstrapStatus,
  noBootstraps,
  noBootstrapTemplateSpec,
  noBootstrapTemplates,
} from "../api/schemas/no-bootstrap.ts";
import { policySpec, policyStatus } from "../api/schemas/policy.ts";
import { previewSpec, previewStatus, previews } from "../api/schemas/preview.ts";
import { STATE_STORE_NAME, stateStoreSpec, stateStoreStatus, stateStores } from "../api/schemas/state-store.ts";
import { ADAPTERS } from "../kinds/index.ts";
import type { Manifest } from "../kube/builtin.ts";
import { resource } from "../kube/resource.ts";

interface Definition {
  kind: string;
  shortName?: string;
  /** The only name that an object of it can have. */
  name?: string;
  description: string;
  spec: z.ZodType;
  status?: z.ZodType;
  columns: PrinterColumn[];
  clusterScoped?: boolean;
  /** Set for a kind that Cluster API does not read. */
  group?: string;
  /** It has no owner, so clusterctl moves it only when told to. */
  unowned?: boolean;
  /** It has the conditions Reconciling and Stalled. */
  kstatus?: boolean;
}

const column = (name: string, jsonPath: string, type = "string"): PrinterColumn => ({ name, type, jsonPath });
const wide = (name: string, jsonPath: string): PrinterColumn => ({ ...column(name, jsonPath), priority: 1 });
const condition = (type: string): string => `.status.conditions[?(@.type=="${type}")]`;

const objectColumns = (own: PrinterColumn): PrinterColumn[] => [
  column("Cluster", `.metadata.labels['${LABEL.clusterName.replaceAll(".", "\\.")}']`),
  column("Ready", `${condition("Ready")}.status`),
  column("Apply", `${condition("ApplyJobSucceeded")}.reason`),
  column("Running", ".status.activeJob.operation"),
  own,
  wide("Health", `${condition("InfrastructureHealthy")}.reason`),
  wide("Drift", `${condition("DriftDetected")}.reason`),
  wide("Image", ".spec.source.image"),
];

function templateOf({ kind: of, template: { resource, spec, fields, status } }: KindDefinition): Definition {
  const metadata = z.object({
    labels: opt(stringMap, "Labels for each object."),
    annotations: opt(stringMap, "Annotations for each object."),
  });
  const body = z.object({
    metadata: opt(metadata, "Metadata for each object."),
    spec: spec.describe("The spec of each object. It cannot change."),
  });
  return {
    kind: resource.kind,
    description: `A template from which Cluster API creates ${of}s.`,
    spec: z.object({ template: body.describe(`What each ${of} starts as.`), ...fields }),
    status,
    columns: [column("Image", ".spec.template.spec.source.image")],
  };
}

const DEFINITIONS: Definition[] = [
  ...ADAPTERS.map(({ kind, code, description, spec, status, column }) => ({
    kind,
    shortName: `t${code}`,
    description,
    spec,
    status,
    columns: objectColumns(column),
    kstatus: true,
  })),
  ...ADAPTERS.map(templateOf),
  {
    kind: noBootstraps.kind,
    description: "The bootstrap config of a MachinePool that takes no bootstrap data, such as a managed node group.",
    spec: noBootstrapSpec,
    status: noBootstrapStatus,
    columns: [],
  },
  {
    kind: noBootstrapTemplates.kind,
    description: "What a ClusterClass names as the bootstrap template of a MachinePool that takes no bootstrap data.",
    spec: noBootstrapTemplateSpec,
    columns: [],
  },
  {
    kind: "TerraformClusterIdentity",
    shortName: "tfci",
    description: "Credentials for modules, and the namespaces that may use them.",
    spec: identitySpec,
    status: identityStatus,
    columns: [column("Ready", `${condition("Ready")}.status`), column("Secret", ".spec.secretRef.name")],
    clusterScoped: true,
    unowned: true,
  },
  {
    kind: previews.kind,
    description:
      "The plan that a change to a cluster, control plane or pool would have. It changes nothing, and expires.",
    spec: previewSpec,
    status: previewStatus,
    columns: [
      column("Kind", ".spec.target.kind"),
      column("Target", ".spec.target.name"),
      column("Phase", ".status.phase"),
      wide("Hash", ".status.plan.planHash"),
    ],
  },
  {
    kind: terraformPolicies.kind,
    description: "Rules that plans are checked by, and the times at which changes may be applied.",
    spec: policySpec,
    status: policyStatus,
    columns: [column("Ready", `${condition("Ready")}.status`), column("Reason", `${condition("Ready")}.reason`)],
    clusterScoped: true,
    unowned: true,
  },
  {
    kind: stateStores.kind,
    description: "A bucket that gets an encrypted copy of every state and cluster, to recover them from.",
    name: STATE_STORE_NAME,
    spec: stateStoreSpec,
    status: stateStoreStatus,
    columns: [
      column("Bucket", ".spec.bucket"),
      column("Ready", `${condition("Ready")}.status`),
      column("Up-to-date", `${condition("UpToDate")}.status`),
    ],
    clusterScoped: true,
    unowned: true,
  },
  {
    kind: addons.kind,
    group: ADDON_GROUP,
    shortName: "kapp",
    description: "Manifests that are kept applied to a workload cluster.",
    spec: addonSpec,
    status: addonStatus,
    kstatus: true,
    columns: [
      column("Cluster", ".spec.clusterName"),
      column("Ready", `${condition("Ready")}.status`),
      column("Reason", `${condition("Ready")}.reason`),
      column("Applied", ".status.lastApplyTime", "date"),
    ],
  },
  {
    kind: addonSets.kind,
    group: ADDON_GROUP,
    shortName: "kappset",
    description: "One add-on for each Cluster that a selector matches, with changes rolled out in batches.",
    spec: addonSetSpec,
    status: addonSetStatus,
    kstatus: true,
    unowned: true,
    columns: [
      column("Matching", ".status.matchingClusters", "integer"),
      column("Up-to-date", ".status.upToDateClusters", "integer"),
      column("Ready", ".status.readyClusters", "integer"),
      column("Reason", `${condition("Ready")}.reason`),
    ],
  },
  {
    kind: imageMaps.kind,
    group: ADDON_GROUP,
    description: "The image that add-ons run in place of those of a repository.",
    spec: imageMapSpec,
    status: imageMapStatus,
    columns: [column("Selector", ".spec.selector"), column("Image", ".status.image")],
    unowned: true,
  },
];

/** The API server takes only structural schemas: no unions, and no typed values under a free-form object. */
function structural(schema: z.ZodType): unknown {
  return z.toJSONSchema(schema, {
    target: "openapi-3.0",
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema["x-kubernetes-preserve-unknown-fields"]) delete jsonSchema.additionalProperties;
      if (jsonSchema["x-kubernetes-int-or-string"]) delete jsonSchema.anyOf;
      // The server drops an empty list of properties, and kubectl would then see a change on every apply.
      if (Object.keys(jsonSchema.properties ?? {}).length === 0) delete jsonSchema.properties;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
}

function crd(definition: Definition): Manifest {
  const {
    kind,
    name,
    group = GROUP,
    shortName,
    description,
    spec,
    status,
    columns,
    clusterScoped,
    unowned,
  } = definition;
  const { plural } = resource(API_VERSION, kind);
  // kstatus takes an object with no status for one that is up to date.
  const initial = definition.kstatus ? { default: { observedGeneration: 0 } } : {};
  const root = z.object({
    apiVersion: opt(z.string(), "The group and version of this object's schema."),
    kind: opt(z.string(), "The kind of this object."),
    metadata: z.object({}).optional(),
    spec: spec.describe("The desired state."),
    ...(status && { status: opt(status, "What was last observed. It is rebuilt when lost.").meta(initial) }),
  });
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: {
      name: `${plural}.${group}`,
      labels: {
        ...(group === GROUP && { "cluster.x-k8s.io/v1beta2": "v1alpha1" }),
        "clusterctl.cluster.x-k8s.io": "",
        ...(unowned && { [LABEL.move]: "" }),
      },
    },
    spec: {
      group,
      scope: clusterScoped ? "Cluster" : "Namespaced",
      names: {
        kind,
        listKind: `${kind}List`,
        plural,
        singular: kind.toLowerCase(),
        categories: ["cluster-api"],
        ...(shortName && { shortNames: [shortName] }),
      },
      versions: [
        {
          name: "v1alpha1",
          served: true,
          storage: true,
          ...(status && { subresources: { status: {} } }),
          additionalPrinterColumns: [...columns, column("Age", ".metadata.creationTimestamp", "date")],
          schema: {
            openAPIV3Schema: structural(
              (name
                ? withRules(root, [
                    `self.metadata.name == '${name}'`,
                    `there can be one ${kind}, and its name is ${name}`,
                  ])
                : root
              ).describe(description),
            ),
          },
        },
      ],
    },
  };
}

export function customResourceDefinitions(): Manifest[] {
  return DEFINITIONS.map(crd);
}
