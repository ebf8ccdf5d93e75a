import { readFileSync, statSync } from "node:fs";
import { decodeText } from "../../encoding/yaml/read.ts";
import { messageOf } from "../../kube/errors.ts";
import { MAX_STATE_BYTES } from "../../state/codec.ts";
import { counted } from "../../term/layout.ts";
import type { Ctl } from "../context.ts";
import type { Mutation } from "../mutation/mutation.ts";
import { replaceState } from "../mutation/replace-state.ts";
import { getTarget } from "../refs.ts";
import { adoptState, decodeState, type StateFile } from "../state/file.ts";
import { StateHistory } from "../state/history.ts";

function readStateFile(path: string): StateFile {
  try {
    if (statSync(path).size > MAX_STATE_BYTES) throw new Error(`it is above the limit of ${MAX_STATE_BYTES} bytes`);
    return decodeState(Buffer.from(decodeText(readFileSync(path)).replace(/^\ufeff/, "")), "it");
  } catch (cause) {
    throw new Error(`cannot push ${path}: ${messageOf(cause)}; pass the output of: terraform state pull`, { cause });
  }
}

export async function planStatePush(
  ctl: Ctl,
  text: string,
  { file, module }: { file: string; module?: string },
): Promise<Mutation> {
  const given = readStateFile(file);
  const target = await getTarget(ctl, text);
  const history = await StateHistory.open(ctl, target);
  const { state, left, moved } = adoptState(given, target.adapter.outputs, module);
  // What was known of the instance must not vanish before a refresh has recomputed the outputs.
  const outputs = { ...(await history.currentOrNone())?.outputs, ...state.outputs };
  return replaceState(
    ctl,
    target,
    history,
    { ...state, outputs },
    {
      reason: "StatePushed",
      summary: `Replace the state of ${target.name} with ${file}${moved ? ", with its addresses moved under module.role" : ""}.`,
      warnings: [
        ...(left > 0 ? [`Outside ${module}, and so left out: ${counted(left, "resource")}.`] : []),
        ...(moved
          ? ["From now on two states list these resources. Never apply or destroy the one that this file came from."]
          : []),
      ],
    },
  );
}
