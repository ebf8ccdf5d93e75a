export interface Style {
  colour: boolean;
  /** Set on a terminal. Lines that go into a pipe are not wrapped. */
  width?: number;
  wide?: boolean;
}

const TONES = { good: 32, bad: 31, warn: 33, strong: 1, faint: 2 };
export type Tone = keyof typeof TONES;
const NARROWEST = 20;

export function paint({ colour }: Style, tone: Tone | undefined, text: string): string {
  return colour && tone && text ? `\x1b[${TONES[tone]}m${text}\x1b[0m` : text;
}

/** Wraps a text after a prefix, and indents the following lines to match. A long word, such as a digest, is not broken. */
export function hanging({ width = Number.POSITIVE_INFINITY }: Style, lead: string, text: string): string[] {
  const indent = Bun.stringWidth(lead);
  const room = Math.max(NARROWEST, width - indent);
  const lines = Bun.stringWidth(text) <= room ? [text] : Bun.wrapAnsi(text, room, { hard: false }).split("\n");
  return lines.map((line, index) => ((index === 0 ? lead : " ".repeat(indent)) + line).trimEnd());
}

/** Aligned columns. The last one wraps, under its own row if the others leave it no room. */
export function table(style: Style, rows: string[][]): string[] {
  const widths: number[] = [];
  // A row of one cell is a heading, and widens no column.
  for (const row of rows.filter(({ length }) => length > 1))
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, Bun.stringWidth(cell));
  return rows.flatMap((row) => {
    const last = row.at(-1) ?? "";
    const lead = row
      .slice(0, -1)
      .map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - Bun.stringWidth(cell) + 2))
      .join("");
    const room = (style.width ?? Number.POSITIVE_INFINITY) - Bun.stringWidth(lead);
    const cramped = room < NARROWEST && Bun.stringWidth(last) > room;
    return cramped ? [lead.trimEnd(), ...hanging(style, "      ", last)] : hanging(style, lead, last);
  });
}

export function warningLines(style: Style, warnings: string[]): string[] {
  return warnings.flatMap((warning) => hanging(style, paint(style, "warn", "Warning: "), warning));
}

export function unseenLines(style: Style, unseen: string[]): string[] {
  return unseen.flatMap((what) => hanging(style, paint(style, "faint", "Not seen: "), what));
}

/** Joins the parts that have anything, with an empty line between them. */
export function paragraphs(...parts: string[][]): string[] {
  return parts.filter((part) => part.length > 0).flatMap((part, index) => (index === 0 ? part : ["", ...part]));
}

/** As kubectl prints an age. */
export function span(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
