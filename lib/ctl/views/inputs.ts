import { canonicalJson, parseExact } from "../../encoding/json.ts";
import { truncate } from "../../encoding/text.ts";
import { hanging, paint, paragraphs, type Style } from "../../term/layout.ts";
import { type RootFiles, VALUES_FILE } from "../../workspace/inputs/render.ts";
import { sensitiveValues } from "../../workspace/inputs/secrets.ts";

interface ComparedInput {
  name: string;
  /** As JSON text. Left out where the input is unset or sensitive. */
  recorded?: string;
  current?: string;
  sensitive: boolean;
  changed: boolean;
}

interface InputsReport {
  object: string;
  recordedHash?: string;
  currentHash?: string;
  mutable: boolean;
  /** Why there are no current inputs. */
  problem?: string;
  inputs: ComparedInput[];
}

type Side = { image: string; files: RootFiles } | undefined;

/** A cluster's exports often hold credentials, though the root cannot mark them. */
const ALWAYS_MASKED = ["captf_cluster_outputs"];
const LONGEST = 200;
const INDENT = "    ";

export function compareInputs(recorded: Side, current: Side): ComparedInput[] {
  const [before, after] = [recorded, current].map((side) => {
    const values = side ? { "(image)": side.image, ...(parseExact(side.files[VALUES_FILE]) as object) } : {};
    return new Map(Object.entries(values).map(([name, value]) => [name, canonicalJson(value)]));
  }) as [Map<string, string>, Map<string, string>];
  const masked = new Set([
    ...ALWAYS_MASKED,
    ...[recorded, current].flatMap((side) => Object.keys(side ? sensitiveValues(side.files) : {})),
  ]);
  return [...new Set([...before.keys(), ...after.keys()])].sort().map((name) => ({
    name,
    ...(!masked.has(name) && { recorded: before.get(name), current: after.get(name) }),
    sensitive: masked.has(name),
    changed: recorded !== undefined && current !== undefined && before.get(name) !== after.get(name),
  }));
}

function verdict({ object, recordedHash, currentHash, mutable, problem }: InputsReport): string {
  if (problem) return `The current inputs cannot be rendered. ${problem}`;
  if (!recordedHash) return `${object} has no recorded inputs yet; these are the current ones.`;
  if (recordedHash === currentHash) return `The recorded inputs of ${object} are the current ones.`;
  return `The inputs of ${object} have changed${mutable ? "." : ", but it keeps those that it was created with."}`;
}

/** JSON has no spaces to break at. Cutting it to the width could hide the very part that has changed. */
function valueLines({ width }: Style, line: string): string[] {
  if (!width || Bun.stringWidth(line) <= width) return [line];
  const parts = Bun.wrapAnsi(line, width - INDENT.length, { hard: true, wordWrap: false, trim: false }).split("\n");
  return parts.map((part, index) => (index === 0 ? part : INDENT + part));
}

export function inputsView(report: InputsReport, style: Style): string[] {
  const lines = report.inputs.flatMap(({ name, recorded, current, sensitive, changed }) => {
    const line = (mark: string, value?: string): string[] =>
      value === undefined
        ? []
        : valueLines(style, `${mark} ${name} = ${style.wide ? value : truncate(value, LONGEST)}`);
    if (sensitive) return line(changed ? "~" : " ", changed ? "(sensitive, changed)" : "(sensitive)");
    if (!changed) return line(" ", current ?? recorded);
    return [
      ...line("-", recorded).map((text) => paint(style, "bad", text)),
      ...line("+", current).map((text) => paint(style, "good", text)),
    ];
  });
  return paragraphs(lines, hanging(style, "", verdict(report)));
}
