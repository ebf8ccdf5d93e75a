import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { attributesIn, type Block, type PathUse, type SourceLocation, type TextPart } from "../../hcl/block.ts";

/** A path that a module reads, or hands to a provider or a program. */
export interface FileRead {
  place: SourceLocation;
  /** `one` and `all` have a glob for a path: the module reads one of its matches, or all of them. */
  kind: "required" | "optional" | "one" | "all";
  /** Whether the path starts from the module's directory or from the working directory. */
  start: "module" | "root";
  path: string;
}

const MAX_PIECES = 1000;
const WRITERS = ["local_file", "local_sensitive_file"];

const isModulePath = (piece: TextPart): boolean => typeof piece !== "string" && piece.reference === "path.module";

function expand(pieces: TextPart[], locals: Map<string, TextPart[]>): TextPart[] {
  const [done, pending] = [[] as TextPart[], [...pieces]];
  for (let steps = 0, piece = pending.shift(); piece !== undefined; piece = pending.shift()) {
    // Locals may refer to each other in a circle.
    if (++steps > MAX_PIECES) return [{}];
    const value = typeof piece === "string" ? undefined : locals.get(piece.reference ?? "");
    if (value) pending.unshift(...value);
    else done.push(piece);
  }
  return done;
}

/** In a command, a path ends at the first blank or quote. */
function wordsIn(pieces: TextPart[]): TextPart[][] {
  return pieces.flatMap((start, index) => {
    if (!isModulePath(start)) return [];
    const word = [start];
    for (const piece of pieces.slice(index + 1)) {
      const [head = "", ...rest] = typeof piece === "string" ? piece.split(/[\s"';|&)]/) : [];
      word.push(typeof piece === "string" ? head : piece);
      if (rest.length > 0) break;
    }
    return [word];
  });
}

function readOf(kind: PathUse["kind"], pieces: TextPart[], place: SourceLocation): FileRead[] {
  const [first = {}, ...others] = pieces;
  const relative = typeof first === "string";
  // What an absolute path names may come from the base or from a volume.
  if (relative ? /^[/~]/.test(first) : !first.reference?.startsWith("path.")) return [];
  const rest = relative ? ["/", ...pieces] : others;
  const known = rest.every((piece) => typeof piece === "string");
  const literal = (text: string): string => (known || kind === "pattern" ? text : text.replace(/[*?[\]{}]/g, "\\$&"));
  const text = rest.map((piece) => (typeof piece === "string" ? literal(piece) : "*")).join("");
  if (!text.startsWith("/")) return [];
  const exact = kind === "pattern" ? "all" : kind === "required" ? kind : "optional";
  return [{ place, kind: known ? exact : "one", start: isModulePath(first) ? "module" : "root", path: `.${text}` }];
}

export function fileReadsIn(blocks: Block[]): FileRead[] {
  const locals = new Map(
    blocks
      .flatMap(({ type, attributes }) => (type === "locals" ? [...attributes] : []))
      .map(([name, { pieces }]) => [`local.${name}`, pieces]),
  );
  return blocks.flatMap((block) => {
    const { type, labels, attributes } = block;
    const writes = type === "resource" && WRITERS.includes(labels[0] ?? "");
    const written = attributes.get(writes ? "filename" : "output_path");
    const zipped = attributes.get("source_dir");
    const whole = zipped ? readOf("pattern", [...expand(zipped.pieces, locals), "/**"], zipped.place) : [];
    const named = attributesIn(block).flatMap((attribute) =>
      attribute.paths.flatMap(({ kind, pieces, row }) => {
        const place = { ...attribute.place, line: (attribute.place.line ?? 1) + row };
        if (kind !== "mention") return readOf(kind, expand(pieces, locals), place);
        if (attribute === written) return [];
        return wordsIn(expand(pieces, locals)).flatMap((word) => readOf(kind, word, place));
      }),
    );
    return [...whole, ...named];
  });
}

/** The path that is read, or what its glob matches, given the directory that it starts from. */
export function pathsOfRead(directory: string, { kind, path }: FileRead): string[] {
  if (kind === "required" || kind === "optional") return [join(directory, path)];
  const parts = path.split("/");
  const fixed = parts.findIndex((part, index) => /[*?[{\\]/.test(part) || index === parts.length - 1);
  const cwd = join(directory, ...parts.slice(0, fixed));
  if (!existsSync(cwd) || !statSync(cwd).isDirectory()) return [];
  const names = new Bun.Glob(parts.slice(fixed).join("/")).scanSync({ cwd, dot: true, onlyFiles: false });
  return [...names].sort().map((name) => join(cwd, name));
}
