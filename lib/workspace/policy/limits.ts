/** About one for each step of an evaluation. The same rule on the same plan always costs the same. */
export const MAX_RULE_COST = 5_000_000;

/** Stops the rare evaluation whose cost understates its work. */
export const RULE_TIMEOUT = 5000;

/** Of all the policies that cover one object. */
export const MAX_OBJECT_RULES = 128;

/** How many beginnings of windows are looked at, to find when changes are next allowed. The search goes on from there later. */
export const MAX_WINDOW_STEPS = 2000;
