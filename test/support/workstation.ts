import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { ADDON_API } from "../../lib/api/addons.ts";
import { ctl, kubeconfigOf } from "./ctl.ts";
import { CAPTF, scratch, testEnv } from "./programs.ts";
import { until } from "./until.ts";

export const yamlOf = (...documents) => documents.map((one) => stringify(one, { version: "1.1" })).join("---\n");
export const doc = (kind, name, rest, apiVersion = ADDON_API) => ({ apiVersion, kind, metadata: { name }, ...rest });

/** Runs ctl until it is stopped. `text` has both of its streams. */
export async function startCtl(ns, args, env = {}) {
  const child = Bun.spawn([CAPTF, "ctl", ...args], {
    env: { ...(await testEnv()), KUBECONFIG: kubeconfigOf(ns), ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let text = "";
  const read = [child.stdout, child.stderr].map(async (stream) => {
    for await (const chunk of stream) text += Buffer.from(chunk).toString();
  });
  const count = (part) => text.split(part).length - 1;
  const finds = (what, probe) => until(`ctl to print ${what}`, probe, async () => text);
  return {
    text: () => text,
    count,
    shows: (part, times = 1) => finds(`${part} ${times} times`, () => count(part) >= times),
    match: (pattern) => finds(pattern, () => pattern.exec(text)),
    async end(signal = undefined) {
      if (signal) child.kill(signal);
      const [code] = await Promise.all([child.exited, ...read]);
      return { code, text };
    },
    [Symbol.dispose]: () => child.kill("SIGKILL"),
  };
}

/** A folder with an add-on's file, and a user's state directory. */
export class Workstation {
  directory = scratch("workstation");
  file = join(this.directory, "addon.yaml");
  env = { XDG_STATE_HOME: scratch("state") };
  args = ["addon", "run", "-f", this.file];

  constructor(public ns) {}

  write(path, content) {
    mkdirSync(dirname(join(this.directory, path)), { recursive: true });
    writeFileSync(join(this.directory, path), content);
  }
  save(...documents) {
    this.write("addon.yaml", yamlOf(...documents));
  }
  run(...flags) {
    return ctl(this.ns, [...this.args, ...flags], this.env);
  }
  /** Applies the documents once, and adds the first add-on's status to the result. */
  async once(...documents) {
    this.save(...documents);
    const result = await this.run("--once", "--yes", "-o", "json");
    return { ...result, status: result.stdout ? JSON.parse(result.stdout).items[0].status : undefined };
  }
  start(...flags) {
    return startCtl(this.ns, [...this.args, "--yes", ...flags], this.env);
  }
}
