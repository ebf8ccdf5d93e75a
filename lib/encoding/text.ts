/** Cuts to at most this many bytes of UTF-8, ending in "..." if anything was cut. */
export function truncate(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(bytes - 3));
  return `${text.slice(0, read)}...`;
}

/** The `\uXXXX` form of one UTF-16 code unit. */
export function unicodeEscape(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

export function escapeControls(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, unicodeEscape);
}

/** A line of a log, which keeps its tabs and loses the CR of a CRLF. */
export function logLine(line: string): string {
  return line.replace(/\r$/, "").replace(/[^\t]+/g, escapeControls);
}

/** One line with its control characters escaped, so that a terminal does not interpret them. */
export function printable(text: string): string {
  return escapeControls(text.replace(/\s*[\r\n]\s*|\t/g, " "));
}

/** RFC 3339 in whole seconds, as Kubernetes writes times. */
export function timestamp(time: number): string {
  return `${new Date(time).toISOString().slice(0, -5)}Z`;
}

/** Orders by code unit, the same in every locale. */
export function compareText(left: string, right: string): number {
  return left < right ? -1 : Number(left > right);
}

const UNITS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Reads a duration that is known to be in Go's notation, such as 1h30m. */
export function parseDuration(duration: string): number {
  const parts = [...duration.matchAll(/([\d.]+)(ms|s|m|h)/g)];
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNITS[unit as keyof typeof UNITS], 0);
}

/** Writes milliseconds in Go's notation, in the largest unit that divides them. */
export function formatDuration(milliseconds: number): string {
  const [unit, size] = Object.entries(UNITS).findLast(([, size]) => milliseconds % size === 0) ?? ["ms", 1];
  return `${milliseconds / size}${unit}`;
}
