import type { Secret } from "../../api/builtin.ts";
import type { Start } from "../../core/decide/decision.ts";
import { MAX_INPUT_BYTES, type RootFiles, sensitiveValues } from "../../core/inputs.ts";
import { runMeta } from "../../core/job.ts";
import type { Owner } from "../../core/names.ts";
import type { Run } from "../../core/record.ts";
import { FORMER_SECRETS_FILE, REQUEST_FILE, type RunRequest } from "../../core/request.ts";
import { readBlob } from "../../state/records.ts";
import type { Observation } from "../observe/index.ts";

/** What the Secret may hold beside the request. */
const BUDGET = MAX_INPUT_BYTES + 16_000;

/** The files that a run needs. A restore needs none. */
export async function runFiles(
  { manager, snapshot: { ref, record } }: Observation,
  { inputs, backup }: Start,
): Promise<Record<string, string>> {
  if (backup) return {};
  const recorded = async (blob: string): Promise<RootFiles> => JSON.parse(await readBlob(manager.kube, ref, blob));
  if ("blob" in inputs) return { ...(await recorded(inputs.blob)) };
  // A damaged record must not stand in the way of the apply that replaces it.
  const former = record.inputs && (await recorded(record.inputs.blob).catch(() => undefined));
  const secrets = former && JSON.stringify(sensitiveValues(former));
  const fits = secrets && inputs.bytes + Buffer.byteLength(secrets) <= BUDGET;
  return { ...inputs.files, ...(fits && { [FORMER_SECRETS_FILE]: secrets }) };
}

export function runSecret(owner: Owner, run: Run, files: Record<string, string>, request: RunRequest): Secret {
  const entries = Object.entries({ ...files, [REQUEST_FILE]: JSON.stringify(request) });
  const data = Object.fromEntries(entries.map(([name, text]) => [name, Buffer.from(text).toString("base64")]));
  return { metadata: runMeta(owner, run.job, run), type: "Opaque", immutable: true, data };
}
