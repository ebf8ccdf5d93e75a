import { mkdirSync, readdirSync, realpathSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join, sep } from "node:path";

const REGISTRIES = ["registry.terraform.io", "registry.opentofu.org"];

/**
 * Merges provider mirrors into one that serves both runtimes, which look under different hosts.
 * Only files are linked, since the runtimes skip linked directories.
 */
export function mirrorProviders(sources: string[], target: string): void {
  rmSync(target, { recursive: true, force: true });
  for (const source of sources) {
    for (const file of readdirSync(source, { recursive: true, encoding: "utf8" })) {
      if (!statSync(join(source, file)).isFile()) continue;
      const [host = "", ...rest] = file.split(sep);
      for (const under of REGISTRIES.includes(host) ? REGISTRIES : [host]) {
        const link = join(target, under, ...rest);
        mkdirSync(dirname(link), { recursive: true });
        rmSync(link, { force: true });
        symlinkSync(realpathSync(join(source, file)), link);
      }
    }
  }
}
