import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { parseOrUndefined } from "../encoding/json.ts";
import { writeFileAtomic } from "../io/atomic-write.ts";
import { Kube } from "../kube/client.ts";
import { findApiTarget } from "../kube/kubeconfig.ts";
import type { ProcessId } from "./processes.ts";

/** In the order in which they are stopped. */
const COMPONENTS = ["manager", "capi", "node", "kube-controller-manager", "kube-apiserver", "etcd"] as const;
export type Component = (typeof COMPONENTS)[number];

const info = z.object({
  server: z.string(),
  metricsUrl: z.string().optional(),
  modules: z.string(),
  runtime: z.string(),
  pids: z.partialRecord(z.enum(COMPONENTS), z.int().min(2)),
  births: z.partialRecord(z.enum(COMPONENTS), z.string().optional()),
});

export type SandboxInfo = z.infer<typeof info>;

/** The files of one sandbox. */
export class SandboxDirectory {
  constructor(readonly directory: string) {}

  path(...parts: string[]): string {
    return join(this.directory, ...parts);
  }

  get caFile(): string {
    return this.path("pki", "apiserver.crt");
  }

  kubeconfig(component?: Component): string {
    return this.path(component ? `${component}.kubeconfig` : "kubeconfig");
  }

  log(component: Component): string {
    return this.path("logs", `${component}.log`);
  }

  kube(component?: Component): Kube {
    return new Kube(findApiTarget(this.kubeconfig(component), {}), {
      userAgent: `captf-sandbox-${component ?? "admin"}`,
      direct: true,
    });
  }

  /** Undefined when no sandbox has been started here. */
  read(): SandboxInfo | undefined {
    const file = this.path("sandbox.json");
    if (!existsSync(file)) return undefined;
    const { data } = info.safeParse(parseOrUndefined(readFileSync(file, "utf8")));
    if (!data) throw new Error(`${file} does not describe a sandbox; choose another --dir`);
    return data;
  }

  write(content: SandboxInfo): void {
    writeFileAtomic(this.path("sandbox.json"), `${JSON.stringify(content, null, 2)}\n`);
  }

  started(): [Component, ProcessId][] {
    const { pids = {}, births = {} } = this.read() ?? {};
    return COMPONENTS.flatMap((name): [Component, ProcessId][] => {
      const pid = pids[name];
      return pid ? [[name, { pid, birth: births[name] }]] : [];
    });
  }
}
