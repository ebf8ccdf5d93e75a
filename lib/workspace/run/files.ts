import { canonical, same } from "../../encoding/json.ts";
import { DRIVEN_INPUTS, pick } from "../../kinds/pool-steps.ts";
import type { Secret } from "../../kube/builtin.ts";
import type { Observation } from "../../observe/index.ts";
import { readBlob, readRoot } from "../../state/records.ts";
import type { Start } from "../decide/decision.ts";
import { formerSecrets, MAX_INPUT_BYTES, type RootFiles, valuesIn } from "../inputs/render.ts";
import type { Run } from "../record/format.ts";
import { runMeta } from "../resources/job.ts";
import type { Owner } from "../resources/names.ts";
import { BASELINES_FILE, FORMER_SECRETS_FILE, REQUEST_FILE, type RunRequest } from "./request.ts";

/** What the Secret may hold beside the request. */
const BUDGET = MAX_INPUT_BYTES + 16_000;

/** The values that Cluster API's inputs had in each root that the pool may have been left in. */
function baselines(roots: RootFiles[], current: RootFiles): string {
  const now = valuesIn(current);
  const changed = (before: Record<string, unknown>): string[] =>
    DRIVEN_INPUTS.filter((name) => !same(before[name], now[name]));
  return canonical(roots.map(valuesIn).map((before) => pick(before, changed(before))));
}

/** The files that a run needs. A restore needs none. */
export async function runFiles(
  { manager: { kube }, snapshot: { ref, record } }: Observation,
  { inputs, backup, driven }: Start,
): Promise<Record<string, string>> {
  if (backup) return {};
  if ("blob" in inputs) return JSON.parse(await readBlob(kube, ref, inputs.blob));
  // A damaged record must not stand in the way of the apply that replaces it.
  const former = record.inputs && (await readRoot(kube, ref, record.inputs));
  if (!former) return { ...inputs.files };
  if (driven) {
    const previous = record.previous && (await readRoot(kube, ref, record.previous));
    return { ...inputs.files, [BASELINES_FILE]: baselines(previous ? [former, previous] : [former], inputs.files) };
  }
  const secrets = canonical(formerSecrets(former, inputs.files));
  return {
    ...inputs.files,
    [FORMER_SECRETS_FILE]: inputs.bytes + Buffer.byteLength(secrets) <= BUDGET ? secrets : "null",
  };
}

export function runSecret(owner: Owner, run: Run, files: Record<string, string>, request: RunRequest): Secret {
  const entries = Object.entries({ ...files, [REQUEST_FILE]: JSON.stringify(request) });
  const data = Object.fromEntries(entries.map(([name, text]) => [name, Buffer.from(text).toString("base64")]));
  return { metadata: runMeta(owner, run.job, run), type: "Opaque", immutable: true, data };
}
