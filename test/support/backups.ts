import { secrets } from "../../lib/kube/builtin.ts";
import { stateName } from "../../lib/workspace/resources/names.ts";

export const RESTORE = "captf.io/restore-state";
export const MIB = 1024 * 1024;
export const BULKY = { spec: { source: { image: "sandbox.local/bulky:v1" } }, files: ["bulk"] };

export const serials = async (subject) => (await subject.get()).status.stateBackups.map(({ serial }) => serial);
export const stateParts = async (subject) =>
  (await subject.secretNames()).filter((name) => /^tfstate-|staging/.test(name));
export const overwrite = (subject, packed) =>
  subject.kube.patch(secrets, subject.ns.key(stateName(subject.ref)), { data: { tfstate: packed.toString("base64") } });

/** Restores a backup, and returns the state once that has been backed up in turn. */
export async function restore(subject, serial) {
  await subject.annotate({ [RESTORE]: String(serial) });
  await subject.until("the restore", async () => !(await subject.get()).metadata.annotations[RESTORE]);
  const state = await subject.state();
  await subject.until("its backup", async () => (await serials(subject))[0] === state.serial);
  return state;
}
