import type { RunResult } from "../workspace/run/result.ts";

/**
 * Errors whose body is the module's own error_message. Any other body may quote a provider's request, and so a secret.
 */
const OWN_MESSAGE = /^(Invalid value for variable|(Resource|Module output value) (pre|post)condition failed)$/;

function describe(block: string): string {
  const [heading = "", ...body] = block.split("\n");
  const address = body.map((line) => /^ {2}with (.+),$/.exec(line)?.[1]).find(Boolean);
  // An invalid variable is reported in the generated root module, which nobody can edit, so the rule's location comes
  // first.
  const place = /validation rule at\s(.+):(\d+),/.exec(block) ?? /^ {2}on (.+) line (\d+)[,:]/m.exec(block);
  const [, file, row] = place ?? [];
  const where = [address, file && `${file.replace(/^(\.\.\/)+module\//, "")}:${row}`].filter(Boolean).join(", ");
  // Source snippets and values are indented; the message is not.
  const prose = body.filter((line) => /^\S/.test(line)).join(" ");
  const message = OWN_MESSAGE.test(heading) && prose.replace(/\s*This was checked by the validation rule.*/, "");
  return `${heading}${where ? ` (${where})` : ""}${message ? `: ${message}` : ""}`;
}

/** The headings of the runtime's errors, with their resources, files and lines, and the module's own messages. */
export function summarizeErrors(stderr: string): string {
  const errors = stderr.split(/^(?=(?:Error|Warning): )/m).filter((block) => block.startsWith("Error: "));
  return [...new Set(errors.map((block) => describe(block.slice("Error: ".length))))].join("; ");
}

/** Reads the line that ends an apply or a destroy. */
export function parseChangeCounts(line: string): RunResult["changes"] {
  if (!/^(Apply|Destroy) complete! Resources: /.test(line)) return undefined;
  const count = (verb: string): number => Number(new RegExp(`(\\d{1,9}) ${verb}`).exec(line)?.[1] ?? 0);
  return {
    add: count("added"),
    change: count("changed"),
    destroy: count("destroyed"),
    import: count("imported"),
    forget: count("forgotten") || undefined,
  };
}
