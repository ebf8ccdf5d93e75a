import { objectName } from "../../api/schemas/fields.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { truncate } from "../../encoding/text.ts";
import { sameKind } from "../../export/kinds.ts";
import { mapLimited } from "../../io/map-limited.ts";
import { CAPI_API, clusters, machinePools } from "../../kinds/capi.ts";
import { ADAPTERS } from "../../kinds/index.ts";
import { configMaps } from "../../kube/builtin.ts";
import { servedResources } from "../../kube/discovery.ts";
import type { KubeObject, Resource } from "../../kube/resource.ts";
import { resource } from "../../kube/resource.ts";
import { CTL_CONCURRENCY } from "../concurrency.ts";
import type { Ctl } from "../context.ts";
import type { FileObject } from "./files.ts";
import { mergeAsApplied } from "./merge.ts";

type AnyObject = KubeObject & Record<string, unknown>;

/** An object of a kind that bears on a module's inputs, as it is and as the file would leave it. */
export interface FileChange<T = AnyObject> {
  resource: Resource<unknown>;
  namespace: string;
  name: string;
  live?: T;
  merged: T;
}

export const clusterClasses = resource<AnyObject>(CAPI_API, "ClusterClass");

const COMPARED: Resource<unknown>[] = [
  ...ADAPTERS.flatMap(({ resource, template }) => [resource, template.resource]),
  clusters,
  machinePools,
  clusterClasses,
  configMaps,
];

function comparedAs({ content }: FileObject): Resource<unknown> | undefined {
  return COMPARED.find((compared) => sameKind(compared, content));
}

async function readChange(
  { kube }: Ctl,
  { origin, content }: FileObject,
  key: Omit<FileChange, "merged">,
): Promise<FileChange> {
  // In the file's own version, so that the two can be compared.
  const { apiVersion } = content;
  const other = apiVersion !== key.resource.apiVersion;
  if (
    other &&
    !(/^[a-z0-9.-]+\/v\w+$/.test(apiVersion) && (await servedResources(kube, apiVersion)).includes(key.resource.plural))
  )
    throw new Error(`${origin}: the API server has no ${content.kind} in the version ${apiVersion}`);
  const live = await kube.get<AnyObject>({ ...key.resource, apiVersion } as Resource<AnyObject>, key);
  const merged = mergeAsApplied(live ?? { metadata: { namespace: key.namespace, name: key.name } }, content);
  return { ...key, live, merged };
}

function differs({ live, merged }: FileChange): boolean {
  const content = ({ metadata: { labels, annotations }, ...rest }: AnyObject): unknown => [
    { ...rest },
    { ...labels },
    { ...annotations },
  ];
  return !live || !jsonEqual(content(live), content(merged));
}

/** The objects that applying the files would change or create, and a note on those that were not looked at. */
export async function readChanges(
  ctl: Ctl,
  objects: FileObject[],
  namespaceGiven: boolean,
): Promise<{ changes: FileChange[]; notes: string[] }> {
  const origins = new Map<string, string>();
  const located = objects.flatMap((object) => {
    const { origin, content } = object;
    const resource = comparedAs(object);
    if (!resource) return [];
    const [namespace, name] = [content.metadata?.namespace || ctl.namespace, content.metadata?.name ?? ""];
    if (![namespace, name].every((word) => objectName.safeParse(word).success))
      throw new Error(`${origin} has no valid name and namespace`);
    if (namespaceGiven && namespace !== ctl.namespace)
      throw new Error(`${origin} is in the namespace ${namespace}, and -n names ${ctl.namespace}; leave out -n`);
    const first = origins.getOrInsert(`${resource.kind}/${namespace}/${name}`, origin);
    if (first !== origin) throw new Error(`the ${resource.kind} ${name} is given twice, in ${first} and in ${origin}`);
    return [{ object, key: { resource, namespace, name } }];
  });
  const changes = await mapLimited(located, CTL_CONCURRENCY, ({ object, key }) => readChange(ctl, object, key));
  const others = Map.groupBy(
    objects.filter((object) => !comparedAs(object)),
    ({ content }) => content.kind,
  );
  const listed = [...others].map(([kind, { length }]) => `${length} ${truncate(kind, 63)}`);
  const notes = [
    listed.length > 0 && `Not compared: ${listed.join(", ")}.`,
    others.has("Secret") &&
      "A change to a Secret of variables or credentials is not previewed. The plans use the one in the cluster.",
  ];
  return { changes: changes.filter(differs), notes: notes.filter((note) => typeof note === "string") };
}
