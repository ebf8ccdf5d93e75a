export interface SourceLocation {
  file: string;
  line?: number;
}

/** A part of a text: written out, taken from `path.NAME` or `local.NAME`, or else not known. */
export type TextPart = string | { reference?: string };

export interface PathUse {
  /** A function fails without a `required` file. A `pattern` is that of `fileset`, and a `mention` any other text. */
  kind: "required" | "optional" | "pattern" | "mention";
  pieces: TextPart[];
  /** How many lines below the start of the expression it stands. */
  row: number;
}

/** What the lint rules need to know about an expression. */
export interface Expression {
  /** Set when it is written out in full, with no reference, call or operator. */
  literal?: { value: unknown };
  /** The variables and locals that it reads, as `var.NAME` and `local.NAME`. */
  references: string[];
  /** The variables that it hands to `nonsensitive` as they are, or only decoded. */
  unmasked: string[];
  /** Its value as a text. */
  pieces: TextPart[];
  paths: PathUse[];
}

export interface Attribute extends Expression {
  place: SourceLocation;
  /** In the native syntax. For a JSON string, that is its content. */
  source: string;
}

export interface Body {
  attributes: Map<string, Attribute>;
  blocks: Block[];
}

/** The same for both syntaxes. */
export interface Block extends Body {
  type: string;
  labels: string[];
  place: SourceLocation;
}

/** A file that does not parse. The message never quotes it. */
export class HclSyntaxError extends Error {
  constructor(
    readonly place: SourceLocation,
    message: string,
  ) {
    super(message);
  }
}

export function attributesIn({ attributes, blocks }: Body): Attribute[] {
  return [...attributes.values(), ...blocks.flatMap(attributesIn)];
}

/** The runtimes convert "true" and "false". */
export const isLiterally = (attribute: Attribute | undefined, value: boolean): boolean =>
  String(attribute?.literal?.value) === String(value);
