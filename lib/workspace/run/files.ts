import { canonicalJson, jsonEqual } from "../../encoding/json.ts";
import type { Start } from "../decide/decision.ts";
import type { RootFiles } from "../inputs/render.ts";
import { MAX_INPUT_BYTES, valuesIn } from "../inputs/render.ts";
import { formerSecrets } from "../inputs/secrets.ts";
import { BASELINES_FILE, FORMER_SECRETS_FILE } from "./request.ts";

/** What the Job's Secret may hold beside the request. */
const MAX_FILE_BYTES = MAX_INPUT_BYTES + 16_000;

/** The generated roots that bear on a run. A restore has none. */
export interface RunRoots {
  root?: RootFiles;
  /** That of the last apply, if this run has new inputs. */
  former?: RootFiles;
  /** That from before a driven apply that has not finished. */
  previous?: RootFiles;
}

/** For each root that the infrastructure may have been left in, its values that differ from the current ones. */
function baselines(roots: RootFiles[], current: RootFiles): object[] {
  const now = valuesIn(current);
  return roots.map((root) =>
    Object.fromEntries(Object.entries(valuesIn(root)).filter(([name, value]) => !jsonEqual(value, now[name]))),
  );
}

/** The files of the Job's Secret, apart from the request. */
export function runFiles({ inputs, driven }: Start, { root, former, previous }: RunRoots): Record<string, string> {
  if (!root || !former) return { ...root };
  if (driven)
    return { ...root, [BASELINES_FILE]: canonicalJson(baselines(previous ? [former, previous] : [former], root)) };
  const secrets = canonicalJson(formerSecrets(former, root));
  return {
    ...root,
    [FORMER_SECRETS_FILE]: inputs.bytes + Buffer.byteLength(secrets) <= MAX_FILE_BYTES ? secrets : "null",
  };
}
