import { z } from "zod";
import { isObject } from "../../encoding/json.ts";
import type { YamlDocument } from "../../encoding/yaml/read.ts";
import type { Manifest } from "../../kube/builtin.ts";

export const MAX_OBJECTS = 2000;

/** The fields that identify an object. */
export const objectRef = z.object({
  apiVersion: z.string().regex(/^([a-z0-9][a-z0-9.-]{0,252}\/)?[a-z0-9]{1,63}$/),
  kind: z.string().regex(/^[A-Za-z0-9-]{1,63}$/),
  namespace: z.string().max(253).optional(),
  name: z.string().min(1).max(512),
  uid: z.string().max(64).optional(),
});
export type ObjectRef = z.infer<typeof objectRef>;

const strings = z.record(z.string(), z.string({ error: "is not a string; put it in quotes" }).nullable()).nullish();
const head = z.object({
  apiVersion: objectRef.shape.apiVersion,
  kind: objectRef.shape.kind,
  metadata: z.object({
    name: objectRef.shape.name,
    namespace: objectRef.shape.namespace.nullable(),
    uid: objectRef.shape.uid.nullable(),
    labels: strings,
    annotations: strings,
  }),
});

/** The objects of one document. A List stands for its items. An error about a `secret` one names no key of its own. */
export function objectsIn({ label, value }: YamlDocument, secret = false): Manifest[] {
  if (!isObject(value)) throw new Error(`${label} is not a Kubernetes object`);
  const { kind, apiVersion, items } = value;
  const isList = typeof kind === "string" && kind.endsWith("List");
  if (isList && (Array.isArray(items) || items === null || kind === "List")) {
    // The items of a typed list, as the API server prints it, have no type of their own.
    const type = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -"List".length) };
    return (Array.isArray(items) ? items : []).flatMap((item, index) =>
      objectsIn(
        { label: `item ${index + 1} of ${label}`, value: isObject(item) ? { ...type, ...item } : item },
        secret,
      ),
    );
  }
  const [issue] = head.safeParse(value).error?.issues ?? [];
  if (!issue) return [value as Manifest];
  const field = issue.path.slice(0, secret ? 2 : undefined).join(".");
  throw new Error(issue.path.length > 2 ? `${label}: ${field} ${issue.message}` : `${label} lacks a valid ${field}`);
}

export function objectRefOf({ apiVersion, kind, metadata: { namespace, name, uid } }: Manifest): ObjectRef {
  return { apiVersion, kind, namespace: namespace || undefined, name, uid: uid || undefined };
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

/** Such as `apps/Deployment`, or `/Pod`. */
export function groupKind({ apiVersion, kind }: Pick<ObjectRef, "apiVersion" | "kind">): string {
  return `${groupOf(apiVersion)}/${kind}`;
}

export const CRD_KIND = "apiextensions.k8s.io/CustomResourceDefinition";

/** Other objects depend on these, so they are applied first and never deleted. */
export function isNamespaceOrCrd(object: Pick<ObjectRef, "apiVersion" | "kind">): boolean {
  return [CRD_KIND, "/Namespace"].includes(groupKind(object));
}

export function describeObject({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

const TEMPLATE = ["spec", "template"];
const POD_PATHS: Record<string, string[]> = {
  "/Pod": [],
  "/PodTemplate": ["template"],
  "/ReplicationController": TEMPLATE,
  "apps/DaemonSet": TEMPLATE,
  "apps/Deployment": TEMPLATE,
  "apps/ReplicaSet": TEMPLATE,
  "apps/StatefulSet": TEMPLATE,
  "batch/CronJob": ["spec", "jobTemplate", ...TEMPLATE],
  "batch/Job": TEMPLATE,
};

/** The path of the pod, or pod template, in an object of a built-in kind. */
export function podPath(object: Manifest): string[] | undefined {
  return POD_PATHS[groupKind(object)];
}
