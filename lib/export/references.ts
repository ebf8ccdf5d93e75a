import { z } from "zod";
import { groupKind, groupOf } from "../addons/model/objects.ts";
import { addonRecordKey } from "../addons/model/record.ts";
import { ADDON_GROUP, addons, imageMaps } from "../api/addons.ts";
import type { Identity } from "../api/kinds.ts";
import { identities } from "../api/kinds.ts";
import { labelSelector } from "../api/schemas/fields.ts";
import { isObject } from "../encoding/json.ts";
import { CAPI_GROUP, clusters } from "../kinds/capi.ts";
import { configMaps, secrets, serviceAccounts } from "../kube/builtin.ts";
import { valueAt } from "../kube/managed-fields.ts";
import type { KubeObject, Resource } from "../kube/resource.ts";
import { allowsNamespace } from "../workspace/decide/identity.ts";
import { sameKind } from "./kinds.ts";

/** An object that another one names. */
interface Reference {
  /** As `groupKind` gives it. */
  kind: string;
  name: string;
  /** Set only where an object may name one of another namespace. */
  namespace?: string;
  /** CAPTF reads this Secret only if a label allows that, and so it copies it only then. */
  needsOptIn?: boolean;
}

const allowedNamespaces = z.object({ list: z.array(z.string()).optional(), selector: labelSelector.optional() });

/** What a spec says of an object's place in its cluster. */
export interface SpecLinks {
  references: Reference[];
  clusterName?: string;
  bootstrapSecret?: string;
  /** Of an identity, as CAPTF and other providers write it. */
  allowedNamespaces?: z.infer<typeof allowedNamespaces>;
}

export const CLUSTER_CLASS = `${CAPI_GROUP}/ClusterClass`;
const [SECRET, CONFIG_MAP] = [groupKind(secrets), groupKind(configMaps)];

/** The kind that a field names, where the reference itself does not say. */
const KIND_OF_FIELD = new Map([
  ...["secret", "secretRef", "secretKeyRef", "imagePullSecrets", "dataSecretName"].map((key) => [key, SECRET] as const),
  ...["configMap", "everyConfigMap", "configMapRef", "configMapKeyRef", "caBundleRef"].map(
    (key) => [key, CONFIG_MAP] as const,
  ),
  ["serviceAccountName", groupKind(serviceAccounts)],
  ["identityRef", groupKind(identities)],
  ["imageMaps", groupKind(imageMaps)],
  ["classRef", CLUSTER_CLASS],
]);

/** These hold a user's own values, in which nothing is a reference. */
const FREE_FORM = ["variables", "patches"];

const textOf = (value: unknown): string | undefined => (typeof value === "string" && value ? value : undefined);

function kindNamed(field: string, { apiGroup, apiVersion, kind }: Record<string, unknown>, ownGroup: string): unknown {
  if (!textOf(kind)) return KIND_OF_FIELD.get(field);
  const implied = [secrets.kind, configMaps.kind].includes(String(kind)) ? "" : ownGroup;
  return `${textOf(apiGroup) ?? (textOf(apiVersion) ? groupOf(String(apiVersion)) : implied)}/${kind}`;
}

/** Finds references by their shape, so that it needs to know no provider's schema. */
export function linksOf(type: Resource<unknown>, { metadata, spec }: KubeObject & { spec?: unknown }): SpecLinks {
  const group = groupOf(type.apiVersion);
  const ours = metadata.namespace !== undefined && (group === ADDON_GROUP || type.kind.startsWith("Terraform"));
  const references: Reference[] = [];
  const visit = (field: string, value: unknown): void => {
    if (Array.isArray(value)) for (const entry of value) visit(field, entry);
    else if (!FREE_FORM.includes(field)) {
      const fields = isObject(value) ? value : { name: value };
      const [kind, name] = [textOf(kindNamed(field, fields, group)), textOf(fields.name)];
      const mayLeave = !metadata.namespace || (sameKind(type, clusters) && kind === CLUSTER_CLASS);
      const namespace = mayLeave ? textOf(fields.namespace) : undefined;
      if (kind && name) references.push({ kind, name, namespace, needsOptIn: ours && field.startsWith("secret") });
      if (isObject(value)) for (const entry of Object.entries(value)) visit(...entry);
    }
  };
  visit("spec", spec);
  if (sameKind(type, addons)) references.push({ kind: SECRET, name: addonRecordKey(metadata).name });
  const machine = valueAt(spec, ["template", "spec"]) ?? spec;
  return {
    references,
    clusterName: textOf(valueAt(spec, ["clusterName"])),
    bootstrapSecret: textOf(valueAt(machine, ["bootstrap", "dataSecretName"])),
    allowedNamespaces: metadata.namespace
      ? undefined
      : allowedNamespaces.safeParse(valueAt(spec, ["allowedNamespaces"])).data,
  };
}

/** The namespace that objects are gathered for. Without `labels` it could not be read, and no selector matches it. */
export interface Tenant {
  name: string;
  labels?: Record<string, string>;
}

/** Other providers write `{}` for all namespaces, which CAPTF's schema refuses. */
function isAllowed({ allowedNamespaces: allowed }: SpecLinks, tenant: Tenant): boolean {
  if (!allowed) return false;
  if (!allowed.list && !allowed.selector) return true;
  const spec = { allowedNamespaces: tenant.labels ? allowed : { list: allowed.list } };
  return allowsNamespace({ spec } as Identity, tenant);
}

/**
 * The namespace in which a reference of an object in `from` is looked up, or undefined if it may not be followed. Anyone
 * can name an object that has no namespace, so that leads into one only for a tenant that it allows.
 */
export function namespaceNamed(
  reference: Reference,
  links: SpecLinks,
  from: string | undefined,
  tenant?: Tenant,
): string | undefined {
  if (!from) return !tenant || isAllowed(links, tenant) ? reference.namespace : undefined;
  // A class's template is copied into the cluster's namespace, and reads the Secrets there.
  const core = reference.kind.startsWith("/");
  return reference.namespace ?? (core && tenant ? tenant.name : from);
}

/** The cluster that a Secret is for, by Cluster API's names for its kubeconfig, authorities and keys. */
export function clusterOfSecret(name: string): string | undefined {
  return /^(.+?)-(kubeconfig|ca|etcd|sa|proxy|apiserver-etcd-client)$/.exec(name)?.[1];
}
