import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { run } from "../support/programs.ts";

const simulate = (...flags) => run([process.execPath, join(import.meta.dir, "main.ts"), ...flags]);

describe.concurrent("the simulation", () => {
  test("keeps every invariant, through every kind of deed and fault", async () => {
    const { stdout, code } = await simulate("--schedules=300");
    expect(code, stdout).toBe(0);
    expect(Object.keys(JSON.parse(stdout).counts)).toEqual(
      expect.arrayContaining([
        ...["apply", "plan", "drift", "destroy", "restore", "deleted", "moved", "lost state", "foreign state"],
        ...["crash before", "crash after", "lost request", "lost reply", "late write", "stall", "killed runner"],
      ]),
    );
  });

  test("does the same for the same seed", async () => {
    const digest = async (seed) => JSON.parse((await simulate("--schedules=10", `--seed=${seed}`)).stdout).digest;
    const first = await digest(1);
    expect(await digest(1)).toBe(first);
    expect(await digest(2)).not.toBe(first);
  });

  test.each([
    ["run-lease", /breaks (cluster gate|one run at a time)/],
    ["lineage-check", /breaks no (blind apply|forgotten infrastructure)/],
    ["approval-check", /breaks no unapproved change/],
  ])("fails without the %s, and shrinks", async (safeguard, breach) => {
    const { stdout, code } = await simulate(`--without=${safeguard}`);
    expect([code, stdout]).toEqual([1, expect.stringMatching(breach)]);
    expect(stdout).toMatch(/^Seed \d+ .*\nShrunk to [1-6] steps/);
  });
});
