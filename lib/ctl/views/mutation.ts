import { hanging, paint, paragraphs, type Style, warningLines } from "../../term/layout.ts";
import type { FieldChange, MutationPreview } from "../mutation/mutation.ts";
import { planLine } from "./plan.ts";

function changeLines(style: Style, { field, before, after }: FieldChange): string[] {
  const [from, to] = [before, after].map((value) => (value === undefined ? "(unset)" : value || '""'));
  const line = `  ${field}: ${from} -> ${to}`;
  if (line.length <= (style.width ?? line.length)) return [line];
  return [
    `  ${field}:`,
    ...(before === undefined ? [] : [`    ${paint(style, "bad", `- ${from}`)}`]),
    ...(after === undefined ? [] : [`    ${paint(style, "good", `+ ${to}`)}`]),
  ];
}

export function mutationView({ summary, details, changes, warnings }: MutationPreview, style: Style): string[] {
  const objects = [...Map.groupBy(changes, ({ object }) => object)];
  return paragraphs(
    details.map((line) => planLine(style, line)),
    hanging(style, "", paint(style, "strong", summary)),
    objects.flatMap(([object, own]) => [object, ...own.flatMap((change) => changeLines(style, change))]),
    warningLines(style, warnings),
  );
}
