import { clusters } from "../kinds/capi.ts";
import { ADAPTERS, shortName } from "../kinds/index.ts";
import { namespaces } from "../kube/builtin.ts";
import { ignoringUnserved } from "../kube/discovery.ts";
import { contextNames } from "../kube/kubeconfig.ts";
import type { KubeObject, Resource } from "../kube/resource.ts";
import { type ConnectionFlags, createCtl } from "./context.ts";

/** The shell blocks while it waits for completions. */
const TIMEOUT = 2000;

/** What a shell may offer for a CONTEXT, a NAMESPACE, a CLUSTER or a REF. */
export async function completionNames(what: string, connection: ConnectionFlags): Promise<string[]> {
  if (what === "CONTEXT")
    return contextNames(connection.kubeconfig, process.env).filter((name) => /^[\w@:./-]+$/.test(name));
  const ctl = createCtl(connection, "", TIMEOUT);
  const names = async (resource: Resource<KubeObject>, namespace?: string): Promise<string[]> =>
    (await ctl.kube.list(resource, { namespace, metadataOnly: true })).items.map(({ metadata }) => metadata.name);
  if (what === "NAMESPACE") return names(namespaces);
  const own = (what === "REF" ? ADAPTERS : []).map(async ({ kind, resource }) =>
    ((await names(resource, ctl.namespace).catch(ignoringUnserved(ctl.kube, resource))) ?? []).map((name) =>
      shortName(kind, name),
    ),
  );
  return (await Promise.all([names(clusters, ctl.namespace), ...own])).flat();
}
