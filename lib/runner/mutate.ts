import { newEvent } from "../catalog/events.ts";
import { changesOf, type Plan } from "../workspace/plan/changes.ts";
import type { Workbench } from "./commands.ts";
import { checked, QUIET } from "./commands.ts";
import { PLAN_FILE } from "./plan.ts";
import { type Exit, runRuntime } from "./runtime.ts";

/** The runtime outlives a provider that is killed, but cannot know what that was in the middle of making. */
const PROVIDER_DIED = /^Error: (Plugin did not respond|The .* plugin crashed!)/m;
const DESTROYING = /: Destroying\.\.\./;

/** A step that changes infrastructure. */
async function mutate(bench: Workbench, step: "apply" | "destroy", run: () => Promise<Exit>): Promise<void> {
  const { session } = bench;
  const { changes } = await session.step(step, async () => {
    session.result.began = true;
    const exit = await run();
    if (exit.killed || PROVIDER_DIED.test(exit.stderr)) session.result.unsaved = true;
    return checked(bench, exit);
  });
  if (!changes) return;
  session.result.changes = changes;
  const { add, change, destroy, import: imported, forget } = changes;
  const forgotten = forget ? `, ${forget} forgotten` : "";
  session.announce(
    newEvent(
      "ResourcesChanged",
      `${add} added, ${change} changed, ${destroy} destroyed, ${imported} imported${forgotten}.`,
    ),
  );
}

/** Applies the saved plan, or with none given whatever the module asks for. */
export async function applyChanges(bench: Workbench, plan?: Plan): Promise<void> {
  const { runtime, progress } = bench;
  if (!plan || changesOf(plan).some(({ change }) => change.actions.includes("create"))) await progress.beginCreating();
  const setting = { ...runtime, watch: progress.take };
  await mutate(bench, "apply", () => runRuntime(setting, ["apply", ...QUIET, plan ? PLAN_FILE : "-auto-approve"]));
}

/** A destroy first reads all that the module looks up, and some of that may be gone. The state alone will do then. */
export function destroy(bench: Workbench): Promise<void> {
  const args = ["destroy", ...QUIET, "-auto-approve"];
  return mutate(bench, "destroy", async () => {
    let planned = false;
    const watch = (line: string): void => {
      planned ||= DESTROYING.test(line);
    };
    const exit = await runRuntime({ ...bench.runtime, watch }, args);
    if (exit.code === 0 || exit.killed || planned || bench.runtime.interrupt.aborted) return exit;
    bench.session.print("captf: the destroy could not be planned, and is tried again with no refresh");
    return runRuntime(bench.runtime, [...args, "-refresh=false"]);
  });
}
