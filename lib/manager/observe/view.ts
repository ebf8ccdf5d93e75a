import type { Stored } from "../../api/builtin.ts";
import type { Workload } from "../../api/kinds.ts";
import type { Ref } from "../../core/names.ts";
import type { Role } from "../../core/roles/role.ts";
import type { Informer } from "../../kube/informer.ts";
import type { Manager } from "../context.ts";
import type { Reader } from "../interests.ts";

/** One look at one object. */
export interface View {
  manager: Manager;
  read: Reader;
  role: Role;
  object: Workload;
  ref: Ref;
  key: string;
}

/** Reads from the API server, and lets the cache know. */
export async function readLive<T extends Stored>(
  { manager, ref }: Pick<View, "manager" | "ref">,
  informer: Informer<T>,
  name: string,
): Promise<T | undefined> {
  const found = await manager.kube.get(informer.resource, { namespace: ref.namespace, name });
  return found && informer.put(found);
}

/** A cache that lags must not pass for an object that is gone. */
export async function readOrConfirm<T extends Stored>(
  view: View,
  informer: Informer<T>,
  name: string | undefined,
): Promise<T | undefined> {
  if (!name) return undefined;
  return view.read.get(informer, { namespace: view.ref.namespace, name }) ?? readLive(view, informer, name);
}
