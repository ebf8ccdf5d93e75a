import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const upgradeFixture = (name) => join(import.meta.dir, "../fixtures/upgrade", name);

/** The job defaults are part of a failure's retry key, so both managers get the same ones. */
export const UPGRADE_FLAGS = ["--retry-base-delay=10m", `--job-defaults=${upgradeFixture("job-defaults.yaml")}`];

export function publishUpgradeModules({ modules }) {
  cpSync(upgradeFixture("modules"), modules, { recursive: true });
}

/** What the released build left in the API server, owners first. */
export const releasedObjects = () => Bun.JSONL.parse(readFileSync(upgradeFixture("objects.jsonl"), "utf8"));

/** What a build's ctl reads of one object. `captf` runs that build's ctl and returns its output. */
export async function readThroughCtl(captf, ref) {
  const json = async (...args) => JSON.parse(await captf([...args, ref, "-o", "json"]));
  const { recordedHash, inputs } = await json("inputs");
  return {
    state: await captf(["state", "pull", ref]),
    backups: (await json("state", "backups")).backups.map(({ in: _added, ...released }) => released),
    recordedHash,
    inputs: Object.fromEntries(inputs.map(({ name, recorded }) => [name, recorded])),
    plan: (await json("plan")).plan,
  };
}
