import { secrets } from "../../lib/kube/builtin.ts";
import { stateName } from "../../lib/workspace/resources/names.ts";

export const RESTORE = "captf.io/restore-state";
export const MIB = 1024 * 1024;
export const BULKY = { spec: { source: { image: "sandbox.local/bulky:v1" } }, files: ["bulk"] };

export const serials = async (thing) => (await thing.get()).status.stateBackups.map(({ serial }) => serial);
export const stateParts = async (thing) => (await thing.secretNames()).filter((name) => /^tfstate-|staging/.test(name));
export const overwrite = (thing, packed) =>
  thing.kube.patch(secrets, thing.world.key(stateName(thing.ref)), { data: { tfstate: packed.toString("base64") } });

/** Restores a backup, and returns the state once that has been backed up in turn. */
export async function restore(thing, serial) {
  await thing.annotate({ [RESTORE]: String(serial) });
  await thing.until("the restore", async () => !(await thing.get()).metadata.annotations[RESTORE]);
  const state = await thing.state();
  await thing.until("its backup", async () => (await serials(thing))[0] === state.serial);
  return state;
}
