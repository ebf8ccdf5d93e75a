import { createContext, runInContext } from "node:vm";
import { type ASTNode, Environment } from "@marcbachmann/cel-js";
import { RE2JS } from "re2js";
import { isObject } from "../encoding/json.ts";
import { formatDuration } from "../encoding/text.ts";
import { messageOf } from "../kube/errors.ts";
import { MAX_RULE_COST, RULE_TIMEOUT } from "../workspace/policy/limits.ts";

const CHARACTERS_PER_COST = 10;
/** A comprehension goes on after an error, and making one takes as long as this many steps. */
const ERROR_COST = 100;

const ENVIRONMENT = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
  .registerVariable("plan", "map")
  .registerVariable("object", "map");

/** Whole numbers become ints, as in Kubernetes. The library takes an object with the key `constructor` for no map. */
export function celValue(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(celValue);
  if (isObject(value))
    return new Map(
      Object.entries(value).flatMap(([key, inner]) => (inner === undefined ? [] : [[key, celValue(inner)]])),
    );
  if (typeof value === "number") return Number.isSafeInteger(value) ? BigInt(value) : value;
  return typeof value === "object" && value !== null ? Number(JSON.stringify(value)) : value;
}

/** The library's message goes on to quote the expression. */
function summaryOf(error: unknown): string {
  return messageOf(error).split("\n\n")[0] as string;
}

/** Why the expression cannot give a value of that type, whatever the plan is. */
export function compileError(expression: string, type: "bool" | "string"): string | undefined {
  const checked = ENVIRONMENT.check(expression);
  if (!checked.valid) return summaryOf(checked.error);
  return [type, "dyn"].includes(checked.type ?? "") ? undefined : `its type is ${checked.type}, and must be ${type}`;
}

type Evaluate = (node: ASTNode, scope: unknown) => unknown;

/** The node that is being evaluated, and the product of the sizes of its operands so far. */
interface Frame {
  node?: ASTNode;
  product: number;
}

/** Counts what one evaluation costs, and charges for each operation before it is done. */
class Meter {
  cost = 0;
  private frame: Frame = { product: 1 };
  private readonly sizes = new WeakMap<object, number>();
  private readonly patterns = new Map<string, RE2JS>();
  private readonly exceeded = new Error(`it exceeds the cost limit of ${MAX_RULE_COST}`);

  constructor(private readonly evaluate: Evaluate) {}

  readonly run: Evaluate = (node, scope) => {
    this.spend(1);
    const parent = this.frame;
    this.frame = { node, product: 1 };
    let value: unknown;
    try {
      const isMatch = node.op === "rcall" && node.args[0] === "matches";
      value = isMatch ? this.matches(node.args[1], node.args[2][0] as ASTNode, scope) : this.evaluate(node, scope);
    } catch (error) {
      this.cost += ERROR_COST;
      throw error;
    } finally {
      this.frame = parent;
    }
    this.spend(this.operandCost(parent, node, value));
    return value;
  };

  spend(cost: number): void {
    this.cost += cost;
    if (this.cost > MAX_RULE_COST) throw this.exceeded;
  }

  private operandCost(parent: Frame, operand: ASTNode, value: unknown): number {
    const { node } = parent;
    switch (node?.op) {
      case "+":
        return Array.isArray(value) ? value.length : this.sizeOf(value);
      case "==":
      case "!=":
      case "in":
        // A comparison reads no more than one side has, and a key is found without a search.
        return operand === node.args[1] && !(node.op === "in" && value instanceof Map) ? this.sizeOf(value) : 0;
      case "call":
      case "rcall":
        if (typeof value !== "string" && !(value instanceof Uint8Array) && node.args[0] !== "join") return 0;
        parent.product *= 1 + this.sizeOf(value);
        return parent.product;
      default:
        return 0;
    }
  }

  private sizeOf(value: unknown): number {
    if (typeof value === "string" || value instanceof Uint8Array) return value.length / CHARACTERS_PER_COST;
    if (typeof value !== "object" || value === null) return 0;
    return this.sizes.getOrInsertComputed(value, () =>
      (value instanceof Map ? [...value.values()] : Object.values(value)).reduce(
        (sum: number, inner) => sum + 1 + this.sizeOf(inner),
        0,
      ),
    );
  }

  /** CEL specifies RE2. The library uses JavaScript's expressions, which backtrack, and then give up with "no match". */
  private matches(receiver: ASTNode, argument: ASTNode, scope: unknown): boolean {
    const [text, source] = [this.run(receiver, scope), this.run(argument, scope)];
    if (typeof text !== "string" || typeof source !== "string") throw new Error("matches takes two strings");
    const pattern = this.patterns.getOrInsertComputed(source, () => {
      this.spend(source.length * ERROR_COST);
      return RE2JS.compile(source);
    });
    this.spend((1 + this.sizeOf(text)) * pattern.programSize());
    return pattern.matcher(text).find();
  }
}

/** A macro is handed the evaluator, which evaluates every node through its method `run`. */
const METERED = ENVIRONMENT.clone().registerFunction("metered(ast): dyn", ({ args: [root] }: { args: [ASTNode] }) => ({
  async: false,
  typeCheck: (checker: { check: Evaluate }, _macro: unknown, scope: unknown) => checker.check(root, scope),
  evaluate(evaluator: { run: Evaluate }, _macro: unknown, scope: unknown) {
    const meter = new Meter(Object.getPrototypeOf(evaluator).run.bind(evaluator));
    evaluator.run = meter.run;
    try {
      return meter.run(root, scope);
    } finally {
      // The limit outranks an earlier error, which a comprehension would report in its place.
      meter.spend(0);
    }
  },
}));

const WATCHDOG = createContext({});

/** The variables come from `celValue`. An error's message may quote them. */
export function evaluateCel(expression: string, type: "bool" | "string", variables: object): unknown {
  const invalid = compileError(expression, type);
  if (invalid) throw new Error(invalid);
  let value: unknown;
  try {
    WATCHDOG.evaluate = () => METERED.evaluate(`metered(${expression}\n)`, variables);
    value = runInContext("evaluate()", WATCHDOG, { timeout: RULE_TIMEOUT });
  } catch (error) {
    const late = (error as { code?: string }).code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
    throw new Error(late ? `it takes longer than ${formatDuration(RULE_TIMEOUT)}` : summaryOf(error));
  } finally {
    WATCHDOG.evaluate = undefined;
  }
  if (typeof value !== (type === "bool" ? "boolean" : type)) throw new Error(`its value is not a ${type}`);
  return value;
}
