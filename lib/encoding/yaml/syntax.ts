import { Composer, CST, type Document, Lexer, LineCounter, Parser } from "yaml";

type Step = Generator<string, string | null>;

/** What the package keeps private. Its version is pinned, and the comparison with kubectl fails if these change. */
interface OpenLexer {
  buffer: string;
  pos: number;
  indentNext: number;
  flowLevel: number;
  blockScalarIndent: number;
  blockScalarKeep: boolean;
  lex(source: string): Generator<string, void>;
  parseQuotedScalar(): Step;
  parseFlowCollection(): Step;
  parseBlockScalar(): Step;
  pushCount(count: number): Generator<string, number>;
  pushUntil(ends: (char: string | undefined) => boolean): Generator<string, number>;
}

/** Between brackets, a token that is no scalar. A `?` or `:` needs no space after it. */
const FLOW_TOKEN = /\n|[ \t]+|#[^\n]*|[[\]{},?:]|-(?=[ \t\n])|[&*][^\s[\]{},:]*|!\S*/y;
const COMMA_NEXT = /(?:\s|#[^\n]*\n)*,/y;
const FLOW_SCALAR_END = /[[\]{},]|:[ \t\n]|[ \t\n]#/g;

/** The package reads YAML 1.2. This ends its tokens where kubectl's older parser does. */
class KubectlLexer extends (Lexer as unknown as new () => OpenLexer) {
  /** The lines of a quoted text need no indentation. */
  override *parseQuotedScalar(): Step {
    const { indentNext } = this;
    this.indentNext = 0;
    const next = yield* super.parseQuotedScalar();
    this.indentNext = indentNext;
    return next;
  }

  /** Nor do those between brackets, where `-` and `a:` are words unless a space follows. */
  override *parseFlowCollection(): Step {
    const { buffer, pos } = this;
    if (buffer[pos] === '"' || buffer[pos] === "'") return yield* this.parseQuotedScalar();
    FLOW_TOKEN.lastIndex = pos;
    FLOW_SCALAR_END.lastIndex = pos + 1;
    const [token] = FLOW_TOKEN.exec(buffer) ?? [];
    if (token === "[" || token === "{") this.flowLevel++;
    if (token === "]" || token === "}") this.flowLevel--;
    if (token) {
      yield* this.pushCount(token.length);
      // The package takes an anchor or a tag on nothing only if the empty scalar is spelled out.
      COMMA_NEXT.lastIndex = this.pos;
      if (/^[&!]/.test(token) && COMMA_NEXT.test(buffer)) yield* [CST.SCALAR, ""];
    } else {
      let end = FLOW_SCALAR_END.exec(buffer)?.index ?? buffer.length;
      while (/[ \t\n]/.test(buffer.charAt(end - 1))) end--;
      yield CST.SCALAR;
      yield* this.pushCount(end - pos);
    }
    return this.flowLevel > 0 ? "flow" : "doc";
  }

  /** Under a stated indentation, a last line of more spaces than that is text. */
  override *parseBlockScalar(): Step {
    if (this.blockScalarIndent !== -1) this.blockScalarKeep = true;
    return yield* super.parseBlockScalar();
  }

  /** A colon ends the name of an alias. */
  override *pushUntil(ends: (char: string | undefined) => boolean): Generator<string, number> {
    return yield* super.pushUntil((char) => char === ":" || ends(char));
  }
}

/** kubectl knows the escape `\'`, and keeps each empty line that follows an escaped line break. */
function respelled(sequence: string): string {
  if (sequence === "\\'") return "'";
  return sequence[1] === "\n" ? `\\\n${sequence.slice(2).replace(/.*\n/g, "\\n\\\n")}` : sequence;
}

/** Drops comments, which for kubectl need no space before them. */
function* lexemes(text: string): Generator<string> {
  let previous = "";
  for (const lexeme of new KubectlLexer().lex(text)) {
    if (previous === CST.SCALAR) yield lexeme;
    else if (lexeme.startsWith('"')) yield lexeme.replace(/\\(?:\n(?:[ \t]*\n)+|.)/gs, respelled);
    else if (!lexeme.startsWith("#")) yield lexeme;
    previous = lexeme;
  }
}

interface Syntax {
  /** Its scalars are all text. */
  contents: Document["contents"];
  /** The first fault. Lines count from 1. */
  fault?: { line: number; tooDeep: boolean };
  lineOf(offset: number): number;
}

/** Parses one document that ends in a line break. */
export function parseSyntax(text: string): Syntax {
  const lines = new LineCounter();
  lines.addNewLine(0);
  const parser = new Parser(lines.addNewLine);
  function* tokens(): Generator<CST.Token> {
    for (const lexeme of lexemes(text)) yield* parser.next(lexeme);
    yield* parser.end();
  }
  const composer = new Composer({ schema: "failsafe", resolveKnownTags: false, merge: false, uniqueKeys: false });
  const [first, second] = composer.compose(tokens(), true, text.length);
  const lineOf = (offset: number): number => lines.linePos(offset).line;
  const [error] = first?.errors ?? [];
  // kubectl drops what follows the end of a document silently, and here that would prune it.
  const offset = error?.pos[0] ?? second?.range[0];
  return {
    contents: first?.contents ?? null,
    fault: offset === undefined ? undefined : { line: lineOf(offset), tooDeep: error?.code === "RESOURCE_EXHAUSTION" },
    lineOf,
  };
}
