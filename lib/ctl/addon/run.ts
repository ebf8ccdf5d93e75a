import { ADDON_API, addons } from "../../api/addons.ts";
import { shellWord } from "../../term/suggest.ts";
import { confirm } from "../../term/terminal.ts";
import { UsageError } from "../../term/usage-error.ts";
import type { Ctl } from "../context.ts";
import { draw, isMachineReadable, printWarnings, show } from "../print.ts";
import { type AddonFile, readAddonFile } from "./file.ts";
import { requireLoopback } from "./forwards.ts";
import { syncOrder } from "./inputs.ts";
import { findInventoryDirectory } from "./inventory.ts";
import { LocalAddon, type LocalSession } from "./local-addon.ts";
import { createAddonLogger } from "./logger.ts";
import { AddonLoop } from "./loop.ts";

interface AddonRunFlags {
  file: string;
  once: boolean;
  delete: boolean;
  expose: boolean;
  yes: boolean;
}

/** Names the cluster, and every command that may run on this machine. */
function proposal({ target, kube, namespace }: Ctl, file: AddonFile, flags: AddonRunFlags): string[] {
  const names = [...file.KubernetesApply.keys()].join(", ");
  const context = target.context ? `the context ${target.context}` : "this pod's cluster";
  const commands = [...file.KubernetesApply].flatMap(([name, { spec }]) =>
    (flags.delete ? (["deleteCmd"] as const) : (["applyCmd", "deleteCmd"] as const)).flatMap((field) => {
      const line = spec[field]?.args.map(shellWord).join(" ");
      return line ? `The ${field} of ${name} runs on this machine: ${line}` : [];
    }),
  );
  const action = flags.delete ? `Remove ${names} from` : `Apply ${names} to`;
  return [`${action} ${context} (${kube.server}, namespace ${namespace}).`, ...commands];
}

async function runOnce(ctl: Ctl, session: LocalSession, file: AddonFile, removing: boolean): Promise<void> {
  for (const name of file.KubernetesApply.keys())
    session.addons.set(name, new LocalAddon(name, session, createAddonLogger(ctl, name)));
  const all = [...session.addons.values()];
  for (const addon of removing ? all.toReversed() : syncOrder(file).flatMap((name) => session.addons.get(name) ?? [])) {
    await (removing ? addon.remove(file, { evenUnknown: true }) : addon.sync(file, true));
    if (session.signal.aborted) throw new Error(`interrupted at ${addon.name}; run the command again to finish`);
  }
  const type = { apiVersion: ADDON_API, kind: addons.kind };
  const items = all.map(({ name, status }) => ({ ...type, metadata: { name }, status }));
  show(ctl, { apiVersion: "v1", kind: "List", items }, () => []);
  const faults = all.flatMap(({ name, problem }) => (problem ? `${name}: ${problem}` : []));
  if (faults.length > 0) throw new Error(faults.join("; "));
}

/** `untilStopped` is called only after the question, which Ctrl-C must end at once. */
export async function runAddonFile(
  ctl: Ctl,
  flags: AddonRunFlags,
  untilStopped: () => AbortSignal,
): Promise<undefined> {
  const ends = flags.once || flags.delete;
  if (!ends && isMachineReadable(ctl)) throw new UsageError(`-o ${ctl.output} prints one status; add --once`);
  const read = (): AddonFile => {
    const found = readAddonFile(flags.file);
    if (!ends && !flags.expose) for (const [name, { spec }] of found.KubernetesApply) requireLoopback(name, spec);
    return found;
  };
  const file = read();
  const { err } = ctl.terminal;
  draw(ctl, err, proposal(ctl, file, flags), (lines) => lines);
  printWarnings(ctl, file.warnings);
  if (!flags.yes) await confirm(ctl.terminal);
  const target = { ...ctl.target, namespace: ctl.namespace };
  const inventoryDirectory = await findInventoryDirectory(ctl.kube);
  const session = { target, inventoryDirectory, addons: new Map(), signal: untilStopped() };
  if (ends) return void (await runOnce(ctl, session, file, flags.delete));
  await new AddonLoop(ctl, session, flags.file, read).run(file);
  const removal = ctl.suggest().ctl("addon", "run", "-f", flags.file, "--delete");
  draw(ctl, err, `Stopped. What was applied stays; remove it with: ${removal}`, (line) => [line]);
}
