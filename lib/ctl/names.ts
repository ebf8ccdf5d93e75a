import { WORKLOADS, type WorkloadKind } from "../api/kinds.ts";
import { clusters } from "../kinds/capi.ts";
import { namespaces, type Resource, type Stored } from "../kube/builtin.ts";
import { contextNames } from "../kube/kubeconfig.ts";
import { type Connection, connect } from "./context.ts";
import { shortName } from "./refs.ts";

/** A shell stands still meanwhile. */
const PATIENCE = 2000;

/** What a shell may offer for a CONTEXT, a NAMESPACE, a CLUSTER or a REF. */
export async function namesFor(what: string, connection: Connection): Promise<string[]> {
  if (what === "CONTEXT")
    return contextNames(connection.kubeconfig, process.env).filter((name) => /^[\w@:./-]+$/.test(name));
  const ctl = connect(connection, "", PATIENCE);
  const names = async (resource: Resource<Stored>, namespace?: string): Promise<string[]> =>
    (await ctl.kube.list(resource, { namespace, metadataOnly: true })).items.map(({ metadata }) => metadata.name);
  if (what === "NAMESPACE") return names(namespaces);
  const own = Object.entries(what === "REF" ? WORKLOADS : {}).map(async ([kind]) =>
    (await names(WORKLOADS[kind as WorkloadKind].resource, ctl.namespace)).map((name) =>
      shortName(kind as WorkloadKind, name),
    ),
  );
  return (await Promise.all([names(clusters, ctl.namespace), ...own])).flat();
}
