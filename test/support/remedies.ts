import { expect } from "bun:test";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shortName } from "../../lib/kinds/index.ts";
import { ctlJson, shell } from "./ctl.ts";
import { scratch } from "./programs.ts";
import { until } from "./until.ts";

/** The reasons that a test has ended with a command of `explain`. */
export const resolvedReasons = new Set<string>();

export function fileWith(content) {
  const file = join(scratch(), "file");
  writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
  return file;
}

/** An editor for `kubectl edit` that runs one sed script. */
export function editor(script) {
  const file = fileWith(`#!/bin/sh\nsed '${script}' "$1" > "$1.new" && mv "$1.new" "$1"\n`);
  chmodSync(file, 0o755);
  return { KUBE_EDITOR: file };
}

const explain = (subject) => ctlJson(subject.ns, ["explain", shortName(subject.ref.kind, subject.key.name)]);

/** Waits for `explain` to name the reason as the root cause, and returns what it says. */
export async function explained(subject, reason) {
  let last = {};
  const probe = async () => {
    last = await explain(subject);
    if (last.chain.at(-1)?.reason === reason) return last;
    await Bun.sleep(1000);
  };
  return until(`explain to name ${reason}`, probe, async () => JSON.stringify(last));
}

/**
 * Does what an operator would: runs every command that `explain` offers for looking, then the one that ends the
 * cause. `pick` chooses another than the first, `fill` has the placeholders, and `first` is what is fixed by hand.
 */
export async function applyRemedy(subject, reason, { pick = /./, fill = {}, env = {}, first = () => {} } = {}) {
  const { remedies } = await explained(subject, reason);
  for (const { command } of remedies.filter(({ ends }) => !ends)) {
    const { code, stderr } = await shell(subject.ns, command);
    expect([command, code === 3 ? 0 : code, stderr]).toEqual([command, 0, ""]);
  }
  await first();
  const { command } = remedies.find(({ ends, command }) => ends && pick.test(command));
  const filled = command.replace(/<([A-Z_]+)>/g, (_, name) => fill[name]);
  // The sandbox has no registry to ask.
  const line = filled.startsWith("captf") ? `${filled.replace("--verify", "--unverified")} --yes` : filled;
  const { code, stderr } = await shell(subject.ns, line, env);
  expect([line, code, code ? stderr : ""]).toEqual([line, 0, ""]);
  await subject.until(`${line} to end ${reason}`, async () => {
    const now = await explain(subject).catch(async (error) => {
      if (await subject.get()) throw error;
    });
    return !now || ![reason, "NotObserved"].includes(now.chain.at(-1)?.reason);
  });
  resolvedReasons.add(reason);
}
