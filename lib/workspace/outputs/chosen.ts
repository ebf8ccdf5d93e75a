import { PLAIN_OUTPUT } from "../../api/contract.ts";
import type { TerraformSpec } from "../../api/kinds.ts";
import { isObject, jsonEqual } from "../../encoding/json.ts";
import { ownState } from "../decide/state.ts";
import type { Snapshot, StateSummary } from "../snapshot.ts";
import type { ParsedOutputs } from "../workspace.ts";
import { outputsTrusted } from "./read.ts";

/** The API server allows a Secret 1 MiB. */
export const MAX_CHOSEN_BYTES = 1_000_000;

/** An entry of `writeOutputsToSecret.outputs` names an output, and perhaps a key of it. */
function splitEntry(entry: string): [output: string, key?: string] {
  const dot = entry.indexOf(".");
  return dot < 0 ? [entry] : [entry.slice(0, dot), entry.slice(dot + 1)];
}

/** The chosen outputs that a generated root does not pass on by itself. */
export function extraOutputsOf({ writeOutputsToSecret }: TerraformSpec, passedOn: string[]): string[] | undefined {
  const names = new Set(writeOutputsToSecret?.outputs.map((entry) => splitEntry(entry)[0]));
  const extra = [...names].filter((name) => !passedOn.includes(name)).sort();
  return extra.length > 0 ? extra : undefined;
}

const field = (value: unknown, key: string): unknown =>
  isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;

/** The module's outputs by name, or undefined if no run has stored all the extra ones. A root module's state has them all. */
function moduleOutputs({ extraOutputs = [] }: Snapshot, { outputs }: StateSummary): object | undefined {
  const plain = outputs[PLAIN_OUTPUT];
  if (field(plain, "layout") === "root") return outputs;
  const extra = extraOutputs.map((name) => [name, field(field(plain, "outputs"), name)]);
  return extra.some(([, value]) => value === undefined) ? undefined : { ...outputs, ...Object.fromEntries(extra) };
}

/** Whether a refresh must bring chosen outputs into the state. One that has succeeded without them is not repeated. */
export function lacksChosenOutputs(snapshot: Snapshot): boolean {
  const state = ownState(snapshot);
  if (!state || !snapshot.extraOutputs || moduleOutputs(snapshot, state)) return false;
  return !jsonEqual(snapshot.record.checkedOutputs, snapshot.extraOutputs);
}

interface ChosenOutputs {
  /** In base64, by entry. */
  data: Record<string, string>;
  bytes: number;
  /** The entries that the module does not declare, or that are null. */
  missing: string[];
}

/** What `writeOutputsToSecret` asks for. Undefined while there are no outputs to rely on. */
export function chosenOutputs(snapshot: Snapshot, parsed: ParsedOutputs | undefined): ChosenOutputs | undefined {
  const { object, record, storedSecrets } = snapshot;
  const wanted = object.spec.writeOutputsToSecret;
  const state = ownState(snapshot);
  if (!wanted || !state || parsed?.validity.status !== "True") return undefined;
  // As with a cluster's exports, outputs that no check has confirmed are better than none.
  const unverified = record.unverified && storedSecrets?.has(wanted.name);
  const outputs = outputsTrusted({ ...snapshot, record: { ...record, unverified } }) && moduleOutputs(snapshot, state);
  if (!outputs) return undefined;
  const found = new Map<string, Buffer>();
  for (const entry of wanted.outputs) {
    const [name, key] = splitEntry(entry);
    const value = key === undefined ? field(outputs, name) : field(field(outputs, name), key);
    if (value !== undefined && value !== null)
      found.set(entry, Buffer.from(typeof value === "string" ? value : JSON.stringify(value)));
  }
  return {
    data: Object.fromEntries([...found].map(([entry, content]) => [entry, content.toString("base64")])),
    bytes: [...found.values()].reduce((sum, { length }) => sum + length, 0),
    missing: wanted.outputs.filter((entry) => !found.has(entry)),
  };
}
