import { memoize } from "../../lib/io/memoize.ts";
import { ADAPTERS } from "../../lib/kinds/index.ts";

export const key = (name) => ({ namespace: "fleet", name });
/** A name is its kind's code, and perhaps a number: c, cp, m0, m1. The pool is p. */
export const adapterFor = memoize(16, (name) =>
  ADAPTERS.find(({ code }) => code === (name === "p" ? "mp" : name.replace(/\d+$/, ""))),
);
export const kindOf = (name) => adapterFor(name).kind;
export const pluralOf = (name) => adapterFor(name).resource.plural;
/** The plural of each kind, and that of its owner. */
export const OWNERS = Object.fromEntries(ADAPTERS.map(({ resource, owner }) => [resource.plural, owner.plural]));
