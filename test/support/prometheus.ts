import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePorts, startDetached, stopProcess } from "../../lib/sandbox/processes.ts";
import { installPinned } from "../../lib/sandbox/programs.ts";
import { scratch } from "./programs.ts";

/** conda-forge has no promtool, so the tests that need it are skipped where it is not on PATH. CI installs it. */
export const NO_PROMTOOL = !Bun.which("promtool") && !process.env.CI;

/** A Prometheus on loopback that scrapes one manager the way the manual says to. */
export async function startPrometheus(target, credentials) {
  const cwd = scratch("prometheus");
  const address = `127.0.0.1:${freePorts(1)[0]}`;
  const job = {
    job_name: "captf",
    scheme: "https",
    honor_labels: true,
    tls_config: { insecure_skip_verify: true },
    authorization: { credentials },
    static_configs: [{ targets: [target] }],
  };
  writeFileSync(
    join(cwd, "prometheus.yml"),
    JSON.stringify({ global: { scrape_interval: "2s" }, scrape_configs: [job] }),
  );
  const started = startDetached(
    [
      join(await installPinned(console.error, "Prometheus", ["prometheus=2.34.0"]), "bin/prometheus"),
      `--web.listen-address=${address}`,
    ],
    join(cwd, "log"),
    { cwd, env: {} },
  );
  return {
    query: async (query) => (await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)).json(),
    [Symbol.asyncDispose]: () => stopProcess(started, 2000),
  };
}
