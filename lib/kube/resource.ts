import type { V1ObjectMeta } from "@kubernetes/client-node";

export interface ObjectKey {
  namespace?: string;
  name: string;
}

/** A client-node model as it travels in JSON, where times are strings. */
export type Wire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

export type ObjectMeta = Wire<V1ObjectMeta> & { name: string };

export type KubeObject<T = unknown> = Omit<Wire<T>, "metadata"> & { metadata: ObjectMeta };

export interface Resource<T> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Never set: it only carries the type. */
  type?: T;
}

/** Right for every kind whose plural is regular, which spares a discovery request. */
export function resource<T = KubeObject>(apiVersion: string, kind: string): Resource<T> {
  return { apiVersion, kind, plural: `${kind.toLowerCase().replace(/y$/, "ie").replace(/s$/, "se")}s` };
}

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** Have the server send metadata alone, so that no Secret's data is transferred. */
  metadataOnly?: boolean;
  pageSize?: number;
  /** How many times the usual timeout a page may take. */
  timeoutFactor?: number;
}

export function keyOf({ namespace, name }: ObjectKey): string {
  return namespace ? `${namespace}/${name}` : name;
}

function segment(text: string): string {
  // A URL would resolve these instead of naming an object.
  if (text === "" || text === "." || text === "..") throw new Error(`"${text}" is not a valid name`);
  return encodeURIComponent(text);
}

export function pathOf({ apiVersion, plural }: Resource<unknown>, { namespace, name }: Partial<ObjectKey>): string {
  const root = apiVersion.includes("/") ? "/apis" : "/api";
  const scope = namespace ? `/namespaces/${segment(namespace)}` : "";
  return `${root}/${apiVersion}${scope}/${plural}${name === undefined ? "" : `/${segment(name)}`}`;
}

/** Leases and Events want six fractional digits. */
export function microTime(time: number): string {
  return new Date(time).toISOString().replace("Z", "000Z");
}

export function hasAnnotation({ metadata }: KubeObject, key: string): boolean {
  return metadata.annotations?.[key] !== undefined;
}

/** For objects of which it only matters that they exist, and when they change. */
export function identityOnly({ metadata: { name, namespace, uid, resourceVersion } }: KubeObject): KubeObject {
  return { metadata: { name, namespace, uid, resourceVersion } };
}
