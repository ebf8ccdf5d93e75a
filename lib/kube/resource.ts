export interface Key {
  namespace?: string;
  name: string;
}

export interface KubeObject {
  metadata: Key & { uid?: string; resourceVersion?: string };
}

export interface Resource<T> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Never set: it only carries the type. */
  type?: T;
}

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** Have the server send metadata alone, so that no Secret's data is transferred. */
  metadataOnly?: boolean;
  pageSize?: number;
  /** How many times the usual timeout a page may take. */
  patience?: number;
}

export function keyOf({ namespace, name }: Key): string {
  return namespace ? `${namespace}/${name}` : name;
}

function segment(text: string): string {
  // A URL would resolve these instead of naming an object.
  if (text === "" || text === "." || text === "..") throw new Error(`"${text}" is not a valid name`);
  return encodeURIComponent(text);
}

export function pathOf({ apiVersion, plural }: Resource<unknown>, { namespace, name }: Partial<Key>): string {
  const root = apiVersion.includes("/") ? "/apis" : "/api";
  const scope = namespace ? `/namespaces/${segment(namespace)}` : "";
  return `${root}/${apiVersion}${scope}/${plural}${name === undefined ? "" : `/${segment(name)}`}`;
}

/** Leases and Events want six fractional digits. */
export function microTime(time: number): string {
  return new Date(time).toISOString().replace("Z", "000Z");
}
