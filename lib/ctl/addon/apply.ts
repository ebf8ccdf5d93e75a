import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type AddonCommandOptions, runAddonCommand, runApplyCommand } from "../../addons/command.ts";
import { type AddonOutcome, applyYaml, recordCommandOutput, removeApplied } from "../../addons/engine.ts";
import { type AddonInputs, addonTimeout } from "../../addons/model/prepare.ts";
import type { AddonCommand } from "../../api/addons.ts";
import { kubeconfigText } from "../../kinds/kubeconfig.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import type { FileInventoryStore } from "./inventory.ts";
import type { AddonLogger } from "./logger.ts";

export interface LocalAddonContext {
  target: ApiTarget;
  store: FileInventoryStore;
  /** Where commands run. */
  directory: string;
  logger: AddonLogger;
  signal: AbortSignal;
}

/** The command's kubeconfig has only the confirmed context, so a later `kubectl config use-context` cannot divert it. */
async function withKubeconfig<T>(
  { target, directory, logger, signal }: LocalAddonContext,
  { spec, images }: AddonInputs,
  command: AddonCommand,
  start: (run: AddonCommandOptions) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "captf-addon-"));
  try {
    const kubeconfig = join(folder, "kubeconfig");
    writeFileSync(kubeconfig, kubeconfigText(target), { mode: 0o600 });
    const log = (line: string): void => logger.output(command.args[0] ?? "", line, "err");
    return await start({ command, images, kubeconfig, directory, timeout: addonTimeout(spec), signal, log });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function applyLocalAddon(context: LocalAddonContext, inputs: AddonInputs): Promise<AddonOutcome> {
  const { applyCmd } = inputs.spec;
  if (!applyCmd) return applyYaml(context, inputs);
  // A command that is cut short may have left something for deleteCmd.
  await context.store.save(context.store.inventory);
  return recordCommandOutput(context, inputs, await withKubeconfig(context, inputs, applyCmd, runApplyCommand));
}

export async function removeLocalAddon(context: LocalAddonContext, inputs: AddonInputs): Promise<AddonOutcome> {
  const { deleteCmd } = inputs.spec;
  if (deleteCmd) await withKubeconfig(context, inputs, deleteCmd, runAddonCommand);
  const outcome = deleteCmd ? { deleted: [], left: [] } : await removeApplied(context, inputs);
  if (!("error" in outcome)) context.store.discard();
  return outcome;
}
