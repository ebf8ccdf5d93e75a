import { CTL_FIELD_MANAGER } from "../api/keys.ts";
import { parseExact } from "../encoding/json.ts";
import { Kube } from "../kube/client.ts";
import { type ApiTarget, findApiTarget } from "../kube/kubeconfig.ts";
import { type Suggester, suggester } from "../term/suggest.ts";
import { processTerminal, type Terminal } from "../term/terminal.ts";
import { withNextStep } from "./errors.ts";

export interface ConnectionFlags {
  namespace?: string;
  "all-namespaces": boolean;
  context?: string;
  kubeconfig?: string;
  output: "table" | "wide" | "json" | "yaml";
}

/** What every command is handed. */
export interface Ctl {
  kube: Kube;
  /** The server and user behind `kube`. */
  target: ApiTarget;
  namespace: string;
  allNamespaces: boolean;
  output: ConnectionFlags["output"];
  terminal: Terminal;
  now(): number;
  /** Builds suggested commands for a namespace of the same cluster, by default the chosen one. */
  suggest(namespace?: string): Suggester;
}

/** The namespace to list objects in. Undefined with `-A`. */
export function listedNamespace({ allNamespaces, namespace }: Ctl): string | undefined {
  return allNamespaces ? undefined : namespace;
}

export function createCtl(connection: ConnectionFlags, program: string, timeout?: number): Ctl {
  const target = findApiTarget(connection.kubeconfig, process.env, connection.context);
  const home = target.namespace ?? "default";
  const chosen = connection.namespace || home;
  const signal = timeout ? AbortSignal.timeout(timeout) : undefined;
  return {
    kube: new Kube(target, { userAgent: CTL_FIELD_MANAGER, parse: parseExact, timeout, signal }),
    target,
    namespace: chosen,
    allNamespaces: connection["all-namespaces"],
    output: connection.output,
    terminal: processTerminal(),
    now: Date.now,
    suggest: (namespace = chosen) =>
      suggester(program, { ...connection, namespace: namespace === home ? undefined : namespace }),
  };
}

export async function withCtl<T>(
  connection: ConnectionFlags,
  program: string,
  work: (ctl: Ctl) => Promise<T>,
): Promise<T> {
  const ctl = createCtl(connection, program);
  try {
    return await work(ctl);
  } catch (error) {
    throw withNextStep(error, ctl.kube.server);
  }
}
