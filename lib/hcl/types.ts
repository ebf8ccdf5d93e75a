import type { Node } from "web-tree-sitter";
import { isObject } from "../encoding/json.ts";
import { parseExpression, partsOf } from "./grammar.ts";

export type TypeConstraint =
  | { is: "any" | "string" | "number" | "bool" }
  | { is: "list" | "set" | "map"; of: TypeConstraint }
  | { is: "tuple"; of: TypeConstraint[] }
  | { is: "object"; of: [name: string, type: TypeConstraint, optional: boolean][] };

class NoType extends Error {}

function refuse(): never {
  throw new NoType();
}

function sole(node: Node | undefined): Node {
  const [only, ...more] = partsOf(node);
  return only && more.length === 0 ? only : refuse();
}

function callOf(expression: Node | undefined): [name: string | undefined, args: Node[]] {
  const term = sole(expression);
  const [name, args] = partsOf(term);
  return term.type === "function_call" ? [name?.text, partsOf(args)] : [undefined, []];
}

function itemsOf(expression: Node | undefined, kind: "object" | "tuple"): Node[] {
  const collection = sole(sole(expression));
  return collection.type === kind ? partsOf(collection) : refuse();
}

function fieldOf(element: Node): [string, TypeConstraint, boolean] {
  const [key, value] = partsOf(element);
  const [name, [inner]] = callOf(value);
  const optional = name === "optional";
  return [sole(key).type === "variable_expr" ? sole(key).text : refuse(), typeOf(optional ? inner : value), optional];
}

function typeOf(expression: Node | undefined): TypeConstraint {
  const word = expression?.text;
  if (word === "any" || word === "string" || word === "number" || word === "bool") return { is: word };
  const [name, [argument, ...more]] = callOf(expression);
  if (more.length > 0) refuse();
  if (name === "list" || name === "set" || name === "map") return { is: name, of: typeOf(argument) };
  if (name === "tuple") return { is: name, of: itemsOf(argument, name).map(typeOf) };
  return name === "object" ? { is: name, of: itemsOf(argument, name).map(fieldOf) } : refuse();
}

/** Undefined if the source is not a type constraint. */
export function parseType(source: string): TypeConstraint | undefined {
  // The runtimes still take these two without an element type, though not inside another type.
  if (source === "list" || source === "map") return { is: source, of: { is: "any" } };
  try {
    return typeOf(parseExpression(source));
  } catch (error) {
    if (error instanceof NoType) return undefined;
    throw error;
  }
}

/** Under `any`, a collection's elements need one type. Numbers and booleans have one only beside a string. */
function unifies(values: unknown[]): boolean {
  const kinds = new Set(values.filter((value) => value !== null).map((value) => typeof value));
  return kinds.size <= 1 || (kinds.has("string") && !kinds.has("object"));
}

function takesEach(type: TypeConstraint, values: unknown[]): boolean {
  return type.is === "any" ? unifies(values) : values.every((value) => acceptsValue(type, value));
}

/** Whether the runtimes convert the value to the type. */
export function acceptsValue(type: TypeConstraint, value: unknown): boolean {
  if (value === null) return true;
  switch (type.is) {
    case "any":
      return true;
    case "string":
      return typeof value !== "object";
    case "number":
    case "bool":
      // A string converts only if it holds a number or a boolean, and no input always does.
      return typeof value === (type.is === "bool" ? "boolean" : "number");
    case "list":
    case "set":
      return Array.isArray(value) && takesEach(type.of, value);
    case "map":
      return isObject(value) && takesEach(type.of, Object.values(value));
    case "tuple":
      // No list among the inputs has a fixed length.
      return false;
    case "object":
      return (
        isObject(value) &&
        type.of.every(([name, inner, optional]) =>
          Object.hasOwn(value, name) ? acceptsValue(inner, value[name]) : optional,
        )
      );
  }
}
