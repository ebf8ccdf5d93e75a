import { newEvent } from "../catalog/events.ts";
import { changesOf, type Plan } from "../workspace/plan/changes.ts";
import type { OperationContext } from "./context.ts";
import { checkExit, NON_INTERACTIVE, runRuntime } from "./context.ts";
import { PLAN_FILE } from "./plan.ts";
import type { RuntimeExit } from "./runtime.ts";

/** The runtime survives a provider that is killed, but cannot know what the provider was creating. */
const PROVIDER_DIED = /^Error: (Plugin did not respond|The .* plugin crashed!)/m;
const DESTROYING = /: Destroying\.\.\./;

/** A step that changes infrastructure. */
async function mutate(
  context: OperationContext,
  step: "apply" | "destroy",
  run: () => Promise<RuntimeExit>,
): Promise<void> {
  const { session } = context;
  const { changes } = await session.step(step, async () => {
    session.result.began = true;
    const exit = await run();
    if (exit.killed || PROVIDER_DIED.test(exit.stderr)) session.result.unsaved = true;
    return checkExit(context, exit);
  });
  if (!changes) return;
  session.result.changes = changes;
  const { add, change, destroy, import: imported, forget } = changes;
  const forgotten = forget ? `, ${forget} forgotten` : "";
  session.emit(
    newEvent(
      "ResourcesChanged",
      `${add} added, ${change} changed, ${destroy} destroyed, ${imported} imported${forgotten}.`,
    ),
  );
}

/** Applies the saved plan. Without a plan, it applies with -auto-approve. */
export async function applyChanges(context: OperationContext, plan?: Plan): Promise<void> {
  const { progress } = context;
  if (!plan || changesOf(plan).some(({ change }) => change.actions.includes("create"))) await progress.beginCreating();
  const args = ["apply", ...NON_INTERACTIVE, plan ? PLAN_FILE : "-auto-approve"];
  await mutate(context, "apply", () => runRuntime(context, args, { onLine: progress.onLine }));
}

/**
 * A destroy first refreshes, which fails if something that the module looks up is gone. It is then retried without a
 * refresh.
 */
export function destroyResources(context: OperationContext): Promise<void> {
  const args = ["destroy", ...NON_INTERACTIVE, "-auto-approve"];
  return mutate(context, "destroy", async () => {
    let planned = false;
    const onLine = (line: string): void => {
      planned ||= DESTROYING.test(line);
    };
    const exit = await runRuntime(context, args, { onLine });
    if (exit.code === 0 || exit.killed || planned || context.runtime.interrupt.aborted) return exit;
    context.session.print("captf: the destroy could not be planned; retrying with -refresh=false");
    return runRuntime(context, [...args, "-refresh=false"]);
  });
}
