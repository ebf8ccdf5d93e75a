export const DESTRUCTIVE_HEADING =
  /^ {2}# .* (will be destroyed|must be replaced|will be replaced.*|will (be removed from|no longer be managed by) .*)$/;

/** Terraform's or OpenTofu's text, with the blocks of deleted and replaced resources moved to the front. */
export function destructiveFirst(text: string): string[] {
  const lines = text.trim().split("\n");
  const start = lines.findIndex((line) => /^\S.* perform the following actions:$/.test(line)) + 2;
  const end = lines.findIndex((line, index) => index >= start && /^(Plan: |Changes to Outputs:|\[Cut here)/.test(line));
  if (start < 2 || end < 0) return lines;
  const blocks: string[][] = [];
  for (const [offset, line] of lines.slice(start, end).entries()) {
    if (offset === 0 || (line.startsWith("  # ") && lines[start + offset - 1] === "")) blocks.push([]);
    blocks.at(-1)?.push(line);
  }
  const rank = ([head = ""]: string[]): number => Number(!DESTRUCTIVE_HEADING.test(head));
  return [...lines.slice(0, start), ...blocks.sort((a, b) => rank(a) - rank(b)).flat(), ...lines.slice(end)];
}
