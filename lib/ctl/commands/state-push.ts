import type { Layout } from "../../api/layout.ts";
import { messageOf } from "../../kube/errors.ts";
import { MAX_STATE_BYTES } from "../../state/codec.ts";
import type { StateFile } from "../../state/file.ts";
import { adoptState, decodeState } from "../../state/file.ts";
import { layoutOfPushed, layoutOfState, withLayout } from "../../state/layout.ts";
import { counted } from "../../term/layout.ts";
import { UsageError } from "../../term/usage-error.ts";
import type { Ctl } from "../context.ts";
import { inputName, jsonTextOf, readInput, STDIN } from "../input.ts";
import type { Mutation } from "../mutation/mutation.ts";
import { replaceState } from "../mutation/replace-state.ts";
import { getTarget } from "../refs.ts";
import { StateHistory } from "../state/history.ts";

interface PushFlags {
  file?: string;
  module?: string;
  layout?: Layout;
}

async function readStateFile(file: string): Promise<StateFile> {
  if (file === STDIN && process.stdin.isTTY) throw new UsageError("pipe a state in, or name its file with --file");
  const content = await readInput(file, MAX_STATE_BYTES);
  try {
    return decodeState(Buffer.from(jsonTextOf(content)), "it");
  } catch (cause) {
    const advice = "pass the output of: terraform state pull";
    throw new Error(`cannot push ${inputName(file)}: ${messageOf(cause)}; ${advice}`, { cause });
  }
}

/** Undefined if only the object's image tells the layout. The restore Job runs that image, and decides then. */
function layoutToPush(given: StateFile, kept: Layout | undefined, { layout, module }: PushFlags): Layout | undefined {
  const shown = layoutOfPushed(given);
  if (!layout && kept && shown && kept !== shown)
    throw new Error(
      `the object has the ${kept} layout, and this state has the ${shown} layout; if its addresses are right for the image, say which that has with --layout`,
    );
  const chosen = layout ?? kept ?? shown ?? (module ? "generated" : undefined);
  if (module && chosen === "root")
    throw new UsageError("--module is for the generated layout; a root module takes the whole state");
  return chosen;
}

export async function planStatePush(ctl: Ctl, text: string, flags: PushFlags): Promise<Mutation> {
  const { file = STDIN, module } = flags;
  const given = await readStateFile(file);
  const target = await getTarget(ctl, text);
  const history = await StateHistory.open(ctl, target);
  const current = await history.currentOrNone();
  const kept = current && layoutOfState(current);
  const layout = layoutToPush(given, kept, flags);
  const { state, left, moved } =
    layout === "generated"
      ? adoptState(given, target.adapter.outputs, module)
      : { state: given, left: 0, moved: false };
  // What was known of the instance must not vanish before a refresh has recomputed the outputs.
  const outputs = { ...(kept === layout && current?.outputs), ...state.outputs };
  const foreign = moved || (layout !== "generated" && given.lineage !== current?.lineage);
  return replaceState(ctl, target, history, withLayout({ ...state, outputs }, layout), {
    reason: "StatePushed",
    summary: `Replace the state of ${target.name} with ${inputName(file)}${moved ? ", with its addresses moved under module.role" : ""}.`,
    warnings: [
      ...(layout ? [] : ["Unless the image has the root layout, the addresses move under module.role."]),
      ...(left > 0 ? [`Outside ${module}, and so left out: ${counted(left, "resource")}.`] : []),
      ...(foreign
        ? ["From now on two states list these resources. Never apply or destroy the one that this file came from."]
        : []),
    ],
  });
}
