import { describe, expect, test } from "bun:test";
import { simulate } from "./simulate.ts";

const step = (wait, act, more) => ({ wait, act, ...more });
const declare = (wait, name, more) => step(wait, "declare", { name, parts: ["config"], value: "0", ...more });
const trap = (wait, how, writes, delay) => step(wait, "trap manager", { which: 0, how, writes, delay });
const lag = (wait, which, plural) => step(wait, "stale cache", { which, plural, delay: 40_000 });
const second = (wait) => step(wait, "second manager");
const remove = (wait, name) => step(wait, "delete", { name });
const recreate = (wait) => step(wait, "recreate cluster", { cluster: "w0", tier: "x", delay: 100 });

/** Each safeguard, what breaks without it, and the steps that show that. */
const SAFEGUARDS = [
  ["inventory", "no lost inventory", [declare(0, "a")]],
  ["drift-repair", "settles", [declare(0, "a"), step(3000, "delete applied", { cluster: "w0", which: 0 })]],
  ["keep-check", "no unasked deletion", [declare(0, "a", { parts: ["kept"] }), declare(900, "a")]],
  ["dependency-check", "dependencies first", [declare(0, "b", { after: 0 })]],
  ["dependent-check", "dependents first", [declare(0, "a"), declare(0, "b", { after: 0 }), remove(3000, "a")]],
  ["batch-wait", "one batch at a time", [declare(0, "net", { value: "refused" })]],
  [
    "live-addon",
    "(only what is asked for|no unasked deletion)",
    [
      ...[declare(0, "a", { sourced: true }), lag(900, 0, "configmaps")],
      ...[
        declare(0, "a", { sourced: true, value: "1" }),
        declare(900, "a", { sourced: true, value: "1", switched: true }),
      ],
    ],
  ],
  [
    "live-set",
    "only what is asked for",
    [
      ...[declare(0, "net"), lag(3000, 0, "kubernetesapplysets"), declare(0, "net", { value: "1" })],
      step(900, "delete member", { name: "net-w0" }),
    ],
  ],
  [
    "cluster-uid",
    "only what is asked for",
    [declare(0, "cmd"), trap(9000, "crash before", 0, 12_000), declare(0, "a"), recreate(900)],
  ],
  [
    "record-first",
    "settles: a-config is left",
    [trap(0, "stall", 1, 12_000), declare(0, "a"), second(900), remove(0, "a")],
  ],
  [
    "record-version",
    "no lost inventory",
    [declare(0, "a"), trap(3000, "late write", 5, 12_000), step(0, "replace", { name: "a", parts: [], value: "1" })],
  ],
  [
    "record-reread",
    "(settles|quiet at rest)",
    [
      declare(0, "a"),
      second(900),
      lag(900, 0, "kubernetesapplies"),
      declare(0, "a", { value: "1" }),
      declare(900, "a"),
    ],
  ],
  [
    "command-stop",
    "one command at a time",
    [trap(0, "stall", 4, 12_000), declare(0, "cmd"), second(900), remove(0, "cmd")],
  ],
];
const flagOf = (steps) => `--steps=${JSON.stringify(steps)}`;

describe.concurrent("the simulation of add-ons", () => {
  test.each(SAFEGUARDS)("the lack of the %s breaks %s", async (safeguard, breach, steps) => {
    const { stdout } = await simulate("--addons", "--schedules=2", flagOf(steps), `--without=${safeguard}`);
    expect(stdout).toMatch(new RegExp(`breaks ${breach}`));
  });

  test("with them, the same schedules hold", async () => {
    const flags = SAFEGUARDS.map(([, , steps]) => flagOf(steps));
    const { stdout, code } = await simulate("--addons", `--schedules=${2 * flags.length}`, ...flags);
    expect(code, stdout).toBe(0);
  });
});
