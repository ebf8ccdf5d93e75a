import { PLAIN_OUTPUT } from "../api/contract.ts";
import type { Layout } from "../api/layout.ts";
import { isObject, parseExact, parseOrUndefined } from "../encoding/json.ts";
import { adoptState, decodeState } from "./file.ts";

/**
 * Marks the state of a root module. Addresses cannot tell, since a root module may call a module `role`, and outputs
 * are missing after a partial apply or destroy. The runtimes drop the field, so the runner sets it on every version.
 */
const LAYOUT_FIELD = "captf_layout";
/** The mark of a pushed state whose layout is left to the image that restores it. */
const UNDECIDED = "undecided";

/** A state that `parseState` has accepted. */
interface State {
  [field: string]: unknown;
  outputs?: Record<string, { value?: unknown; sensitive?: unknown }> | null;
  resources?: { module?: string }[] | null;
}

const parse = (raw: Buffer): State => parseExact(raw.toString()) as State;
const encode = (state: State): Buffer => Buffer.from(JSON.stringify(state));

/** Undefined for an empty state, which suits both. The output outlasts a write through the kubernetes backend. */
export function layoutOfState(state: State): Layout | undefined {
  if (!state.resources?.length && Object.keys(state.outputs ?? {}).length === 0) return undefined;
  const plain = state.outputs?.[PLAIN_OUTPUT]?.value;
  return state[LAYOUT_FIELD] === "root" || (isObject(plain) && plain.layout === "root") ? "root" : "generated";
}

export const layoutOfStateFile = (raw: Buffer): Layout | undefined => layoutOfState(parse(raw));

/** The layout that a file to be pushed shows. A root module's own state shows none, and can be given either. */
export function layoutOfPushed(state: State): Layout | undefined {
  const { outputs, resources } = state;
  if (state[LAYOUT_FIELD] === "root" || outputs?.[PLAIN_OUTPUT]) return layoutOfState(state);
  // The first release added no output of its own, but required health and marked every output.
  const marked = outputs?.health && Object.values(outputs).every(({ sensitive }) => sensitive);
  return marked && resources?.every(({ module = "" }) => /^module\.role($|\.)/.test(module)) ? "generated" : undefined;
}

export function withLayout<T extends State>(state: T, layout: Layout | undefined): T {
  return { ...state, [LAYOUT_FIELD]: layout === "generated" ? undefined : (layout ?? UNDECIDED) };
}

/** Gives a pushed state that has no layout yet that of the image. Any other is returned as it is. */
export function decideLayout(raw: Buffer, layout: Layout, roleOutputs: string[]): Buffer {
  if (!raw.includes(LAYOUT_FIELD) || parse(raw)[LAYOUT_FIELD] !== UNDECIDED) return raw;
  const state = decodeState(raw, "The pushed state");
  return encode(withLayout(layout === "root" ? state : adoptState(state, roleOutputs).state, layout));
}

function withSensitivity(state: State, isSensitive: (name: string) => boolean): State {
  const outputs = Object.entries(state.outputs ?? {}).map(([name, output]) => [
    name,
    { ...output, sensitive: isSensitive(name) || undefined },
  ]);
  return { ...state, outputs: Object.fromEntries(outputs) };
}

/** A root module's state as the runtime gets it. In a Job every output is sensitive, so that none is printed. */
export function rootStateForRuntime(raw: Buffer): Buffer {
  return encode(withSensitivity(parse(raw), () => true));
}

/** The reverse: the outputs are marked as the module marks them, so that a plan on a workstation is empty. */
export function rootStateForStorage(raw: Buffer, unmarkedOutputs: string[]): Buffer {
  const state = withSensitivity(parse(raw), (name) => !unmarkedOutputs.includes(name));
  return encode(withLayout(state, "root"));
}

/** A root module's state without anything that CAPTF has added. A generated root's is returned as it is. */
export function stateForWorkstation(raw: Buffer): Buffer {
  const state = parseOrUndefined(raw.toString()) as State | undefined;
  if (!isObject(state) || (state[LAYOUT_FIELD] === undefined && layoutOfState(state) !== "root")) return raw;
  const own = { ...state, [LAYOUT_FIELD]: undefined, outputs: { ...state.outputs, [PLAIN_OUTPUT]: undefined } };
  return Buffer.from(`${JSON.stringify(own, null, 2)}\n`);
}
