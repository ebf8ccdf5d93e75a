import { resolve } from "node:path";
import { parseDuration } from "../lib/encoding/text.ts";

/** A flag as citty describes it, with what the strict check needs. */
export interface Flag<T> {
  /** A boolean flag takes a value only after `=`. */
  type: "string" | "boolean";
  description: string;
  valueHint?: string;
  alias?: string;
  /** What the short form means when no number follows it. */
  bare?: string;
  /** Used when the flag is not given, and read like anything a user types. */
  default?: string | boolean;
  /** Returns undefined for a text that is not of the kind that `expected` names. */
  read(text: string): T | undefined;
  expected: string;
  options?: readonly string[];
  required?: boolean;
  /** Its values add up to a list. */
  repeats?: boolean;
  /** Its value appears in no message and no audit Event. */
  secret?: boolean;
}

export interface Positional {
  type: "positional";
  description: string;
  required?: boolean;
  /** Read in any letter case. */
  options?: readonly string[];
  /** Flags that take the place of this argument, which must be the first. It then reads as an empty text. */
  replacedBy?: string[];
}

type Defaulted<T> = Flag<T> & { default: string | boolean };
export type Flags = Record<string, Flag<unknown>>;
export type Args = Record<string, Flag<unknown> | Positional>;
export type Values<A extends Args> = {
  [K in keyof A as A[K] extends Positional ? never : K]: A[K] extends Flag<infer T>
    ? A[K] extends { default: string | boolean } | { required: true }
      ? T
      : T | undefined
    : unknown;
};

export function flagsOf({ args = {} }: { args?: Args }): Flags {
  return Object.fromEntries(Object.entries(args).filter(([, { type }]) => type !== "positional")) as Flags;
}

export function positionalsOf({ args = {} }: { args?: Args }): (Positional & { name: string })[] {
  return Object.entries(args).flatMap(([name, arg]) => (arg.type === "positional" ? { ...arg, name } : []));
}

export function positional(description: string, more: Pick<Positional, "required" | "options"> = {}): Positional {
  return { type: "positional", description, ...more };
}

export function toggle(description: string, fallback = false): Defaulted<boolean> {
  const read = (text: string): boolean | undefined =>
    /^(true|1)$/i.test(text) ? true : /^(false|0)$/i.test(text) ? false : undefined;
  return { type: "boolean", description, default: fallback, read, expected: "true or false" };
}

function valueFlag<T>(valueHint: string, description: string, expected: string, read: Flag<T>["read"]): Flag<T> {
  return { type: "string", description, valueHint, read, expected };
}

export function textFlag(valueHint: string, description: string): Flag<string> {
  return valueFlag(valueHint, description, "text", (given) => given);
}

export function kubeName(description: string): Flag<string> {
  const pattern = "([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?)?";
  return matching("NAME", description, pattern, "a name of lower-case letters, digits, - and .");
}

export function path(valueHint: string, description: string): Flag<string> {
  return valueFlag(valueHint, description, "a path", (given) => (given ? resolve(given) : undefined));
}

export function orElse<T>(flag: Flag<T>, fallback: string): Defaulted<T> {
  return { ...flag, default: fallback };
}

export function optional<T>(flag: Flag<T>): Flag<T> {
  return { ...flag, default: undefined };
}

export function required<T>(flag: Flag<T>): Flag<T> & { required: true } {
  return { ...optional(flag), required: true };
}

export function repeated<T>(flag: Flag<T>): Flag<T[]> {
  const read = (given: string): T[] | undefined => {
    const value = flag.read(given);
    return value === undefined ? undefined : [value];
  };
  return { ...flag, read, repeats: true };
}

export function matching(valueHint: string, description: string, pattern: string, expected: string): Flag<string> {
  const wholeText = new RegExp(`^(${pattern})$`);
  return valueFlag(valueHint, description, expected, (given) => (wholeText.test(given) ? given : undefined));
}

export function whole(description: string, fallback: number, min: number): Defaulted<number> {
  const read = (given: string): number | undefined =>
    /^\d{1,9}$/.test(given) && Number(given) >= min ? Number(given) : undefined;
  return orElse(valueFlag("N", description, `a whole number from ${min}`, read), String(fallback));
}

export function choice<const T extends string>(description: string, fallback: NoInfer<T>, choices: T[]): Defaulted<T> {
  const read = (given: string): T | undefined => choices.find((option) => option === given);
  return {
    ...valueFlag(choices.join("|"), description, choices.join(" or "), read),
    default: fallback,
    options: choices,
  };
}

/** Reads Go's notation, such as 1h30m, into milliseconds. */
export function duration(description: string, fallback: string, min = 1): Defaulted<number> {
  const read = (given: string): number | undefined => {
    if (!/^(0|(\d{1,9}(\.\d+)?(ms|s|m|h))+)$/.test(given)) return undefined;
    const total = parseDuration(given);
    return total >= min ? total : undefined;
  };
  const expected = `a duration${min > 0 ? " above zero," : ""} such as 30s or 1h30m`;
  return orElse(valueFlag("DURATION", description, expected, read), fallback);
}

/** Reads `[HOST]:PORT`. `0` turns the listener off, and reads as null. */
export function address(description: string, fallback: string): Defaulted<{ hostname: string; port: number } | null> {
  const read = (given: string): { hostname: string; port: number } | null | undefined => {
    if (given === "0") return null;
    const [, host, port] = /^\[?([\w.:-]*?)\]?:(\d{1,5})$/.exec(given) ?? [];
    return port && Number(port) < 65536 ? { hostname: host || "0.0.0.0", port: Number(port) } : undefined;
  };
  return orElse(valueFlag("ADDRESS", description, "[HOST]:PORT, or 0 for none", read), fallback);
}
