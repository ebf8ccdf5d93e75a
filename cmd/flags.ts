import { resolve } from "node:path";
import { parseDuration } from "../lib/encoding/text.ts";

export interface Flag<T> {
  description: string;
  /** What the value is called in the help. A switch has none, and takes a value only after `=`. */
  value?: string;
  short?: string;
  /** What the short form means when no number follows it. */
  bare?: string;
  /** Used when the flag is not given, and read like anything a user types. */
  fallback?: string;
  /** Returns undefined for a text that is not of the kind that `expected` names. */
  read(text: string): T | undefined;
  expected: string;
  choices?: readonly string[];
  required?: boolean;
  /** Its values add up to a list. */
  repeats?: boolean;
  /** Its value appears in no message and no audit Event. */
  secret?: boolean;
}

export type Defaulted<T> = Flag<T> & { fallback: string };
export type Flags = Record<string, Flag<unknown>>;
export type Values<F extends Flags> = {
  [K in keyof F]: F[K] extends Flag<infer T> & ({ fallback: string } | { required: true })
    ? T
    : F[K] extends Flag<infer T>
      ? T | undefined
      : never;
};

export function toggle(description: string, fallback = false): Defaulted<boolean> {
  const read = (text: string): boolean | undefined =>
    /^(true|1)$/i.test(text) ? true : /^(false|0)$/i.test(text) ? false : undefined;
  return { description, fallback: String(fallback), read, expected: "true or false" };
}

export function text(value: string, description: string): Flag<string> {
  return { description, value, read: (given) => given, expected: "text" };
}

export function kubeName(description: string): Flag<string> {
  const read = (given: string): string | undefined =>
    /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?)?$/.test(given) ? given : undefined;
  return { description, value: "NAME", read, expected: "a name of lower-case letters, digits, - and ." };
}

export function path(value: string, description: string): Flag<string> {
  return { description, value, read: (given) => (given ? resolve(given) : undefined), expected: "a path" };
}

export function orElse<T>(flag: Flag<T>, fallback: string): Defaulted<T> {
  return { ...flag, fallback };
}

export function optional<T>(flag: Flag<T>): Flag<T> {
  return { ...flag, fallback: undefined };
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

export function matching(value: string, description: string, pattern: string, expected: string): Flag<string> {
  return {
    description,
    value,
    read: (given) => (new RegExp(`^(${pattern})$`).test(given) ? given : undefined),
    expected,
  };
}

export function whole(description: string, fallback: number, min: number): Defaulted<number> {
  const read = (given: string): number | undefined =>
    /^\d{1,9}$/.test(given) && Number(given) >= min ? Number(given) : undefined;
  return { description, value: "N", fallback: String(fallback), read, expected: `a whole number from ${min}` };
}

export function choice<const T extends string>(description: string, fallback: NoInfer<T>, choices: T[]): Defaulted<T> {
  const read = (given: string): T | undefined => choices.find((option) => option === given);
  return { description, value: choices.join("|"), fallback, read, choices, expected: choices.join(" or ") };
}

/** Reads Go's notation, such as 1h30m, into milliseconds. */
export function duration(description: string, fallback: string, min = 1): Defaulted<number> {
  const read = (given: string): number | undefined => {
    if (!/^(0|(\d{1,9}(\.\d+)?(ms|s|m|h))+)$/.test(given)) return undefined;
    const total = parseDuration(given);
    return total >= min ? total : undefined;
  };
  return {
    description,
    value: "DURATION",
    fallback,
    read,
    expected: `a duration${min > 0 ? " above zero," : ""} such as 30s or 1h30m`,
  };
}

/** Reads `[HOST]:PORT`. `0` turns the listener off, and reads as null. */
export function address(description: string, fallback: string): Defaulted<{ hostname: string; port: number } | null> {
  const read = (given: string): { hostname: string; port: number } | null | undefined => {
    if (given === "0") return null;
    const [, host, port] = /^\[?([\w.:-]*?)\]?:(\d{1,5})$/.exec(given) ?? [];
    return port && Number(port) < 65536 ? { hostname: host || "0.0.0.0", port: Number(port) } : undefined;
  };
  return { description, value: "ADDRESS", fallback, read, expected: "[HOST]:PORT, or 0 for none" };
}
