import { closestName } from "../../encoding/closest.ts";
import { isObject, jsonEqual } from "../../encoding/json.ts";
import type { Cluster } from "../../kinds/capi.ts";
import { completeEndpoint } from "../../kinds/endpoint.ts";
import { compileJsonPath } from "./json-path.ts";

/** What placeholders can name. */
export interface ClusterValues {
  cluster: object;
  exports: unknown;
  /** The keys of `exports` that hold nothing sensitive. */
  plainExports: string[];
}

/** No shell variable has a dot in its name. A second `$` in front makes it text. */
const PLACEHOLDER = /(\$?)\$\{ {0,8}((?:cluster|exports)\.[^}\n]{0,512})(\}?)/gi;

export function clusterValuesOf(
  { metadata, spec = {}, status }: Cluster,
  exported: Omit<ClusterValues, "cluster"> | undefined,
): ClusterValues {
  const { pods, services, serviceDomain, apiServerPort } = spec.clusterNetwork ?? {};
  return {
    cluster: {
      name: metadata.name,
      namespace: metadata.namespace,
      labels: metadata.labels,
      network: { pods: pods?.cidrBlocks, services: services?.cidrBlocks, serviceDomain, apiServerPort },
      endpoint: completeEndpoint(spec.controlPlaneEndpoint),
      // The list begins with the oldest, which during an upgrade is the one that everything still supports.
      version: status?.controlPlane?.versions?.[0]?.version ?? spec.topology?.version,
    },
    exports: exported?.exports ?? {},
    plainExports: exported?.plainExports ?? [],
  };
}

export function placeholdersIn(text: string): string[] {
  return [...new Set(text.matchAll(PLACEHOLDER).flatMap(([, escaped, name = ""]) => (escaped ? [] : [name.trim()])))];
}

/** Replaces each placeholder with what `textOf` gives for its name. */
export function replacePlaceholders(text: string, textOf: (name: string, whole: boolean) => string): string {
  return text.replace(PLACEHOLDER, (found: string, escaped: string, name: string, closed: string) => {
    if (escaped) return found.slice(1);
    if (!closed) throw new Error(`a placeholder that begins with \${${name.split(".")[0]}. lacks its }`);
    return textOf(name.trim(), found === text);
  });
}

function valuesNamed(name: string, { cluster, exports }: Omit<ClusterValues, "plainExports">): unknown[] {
  try {
    return compileJsonPath(name)({ cluster, exports }).flatMap(({ parent, key }) =>
      parent[key] == null ? [] : [parent[key]],
    );
  } catch {
    return [];
  }
}

function withoutSensitive({ cluster, exports, plainExports }: ClusterValues): Omit<ClusterValues, "plainExports"> {
  const plain = Object.entries(isObject(exports) ? exports : {}).filter(([key]) => plainExports.includes(key));
  return { cluster, exports: Object.fromEntries(plain) };
}

function namesIn(value: unknown, path: string, depth: number): string[] {
  if (!isObject(value) || depth === 0) return value == null ? [] : [path];
  return Object.entries(value).flatMap(([key, inner]) =>
    namesIn(inner, /^[\w/-]+$/.test(key) ? `${path}.${key}` : `${path}['${key}']`, depth - 1),
  );
}

/** `called` is how an error refers to the placeholder. */
export function lookUpValue(
  name: string,
  values: ClusterValues,
  called: string,
): { value: unknown; sensitive: boolean } {
  const [found, shown] = [valuesNamed(name, values), withoutSensitive(values)];
  if (found.length === 1) return { value: found[0], sensitive: !jsonEqual(found, valuesNamed(name, shown)) };
  if (found.length > 1) throw new Error(`${called} names several values`);
  const known = Object.entries(shown).flatMap(([root, value]) => namesIn(value, root, 3));
  throw new Error(`${called} has no value for this cluster; the closest name is ${closestName(name, known)}`);
}

/** What the inputs' hash must cover of the values. A name as YAML spells it may not be readable, and then that is all of them. */
export function usedValues(names: string[], values: ClusterValues): unknown {
  const used = names.map((name) => valuesNamed(name, values));
  return used.every(({ length }) => length === 1) ? used : [values.cluster, values.exports];
}
