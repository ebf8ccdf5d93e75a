import { mkdirSync, readdirSync, realpathSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { HOST_ARCHITECTURE } from "../oci/manifest.ts";

const REGISTRIES = ["registry.terraform.io", "registry.opentofu.org"];

/**
 * Merges provider mirrors into one that serves both runtimes, which look under different hosts.
 * Only files are linked, since the runtimes skip linked directories. Packages for another `architecture` are named as
 * this machine's, so that init checks and unpacks them.
 */
export function mirrorProviders(sources: string[], target: string, architecture = HOST_ARCHITECTURE): void {
  rmSync(target, { recursive: true, force: true });
  for (const source of sources) {
    for (const file of readdirSync(source, { recursive: true, encoding: "utf8" })) {
      if (!statSync(join(source, file)).isFile()) continue;
      const renamed = file.replace(new RegExp(`(?<=[/_]linux_)${architecture}(?=/|\\.zip$)`), HOST_ARCHITECTURE);
      if (renamed === file && architecture !== HOST_ARCHITECTURE) continue;
      const [host = "", ...rest] = renamed.split(sep);
      for (const under of REGISTRIES.includes(host) ? REGISTRIES : [host]) {
        const link = join(target, under, ...rest);
        mkdirSync(dirname(link), { recursive: true });
        rmSync(link, { force: true });
        symlinkSync(realpathSync(join(source, file)), link);
      }
    }
  }
}
