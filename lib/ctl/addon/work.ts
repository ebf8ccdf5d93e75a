import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type CommandRun, runApplyCommand, runCommand } from "../../addons/command.ts";
import { type Inputs, timeoutOf } from "../../addons/core/prepare.ts";
import { applyYaml, type Outcome, removeApplied, takePrinted } from "../../addons/engine.ts";
import { kubeconfigText } from "../../addons/kubeconfig.ts";
import type { AddonCommand } from "../../api/addons.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import type { FileLedger } from "./ledger.ts";
import type { Voice } from "./voice.ts";

export interface Bench {
  target: ApiTarget;
  ledger: FileLedger;
  /** Where commands run. */
  directory: string;
  voice: Voice;
  signal: AbortSignal;
}

/** The command's kubeconfig has only the confirmed context, so a later `kubectl config use-context` cannot divert it. */
async function withKubeconfig<T>(
  { target, directory, voice, signal }: Bench,
  { spec, images }: Inputs,
  command: AddonCommand,
  start: (run: CommandRun) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "captf-addon-"));
  try {
    const kubeconfig = join(folder, "kubeconfig");
    writeFileSync(kubeconfig, kubeconfigText(target), { mode: 0o600 });
    const log = (line: string): void => voice.quote(command.args[0] ?? "", line, "err");
    return await start({ command, images, kubeconfig, directory, timeout: timeoutOf(spec), signal, log });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function applyAddon(bench: Bench, inputs: Inputs): Promise<Outcome> {
  const { applyCmd } = inputs.spec;
  if (!applyCmd) return applyYaml(bench, inputs);
  // A command that is cut short may have left something for deleteCmd.
  await bench.ledger.save(bench.ledger.inventory);
  return takePrinted(bench, inputs, await withKubeconfig(bench, inputs, applyCmd, runApplyCommand));
}

export async function removeAddon(bench: Bench, inputs: Inputs): Promise<Outcome> {
  const { deleteCmd } = inputs.spec;
  if (deleteCmd) await withKubeconfig(bench, inputs, deleteCmd, runCommand);
  const outcome = deleteCmd ? { deleted: [], left: [] } : await removeApplied(bench, inputs);
  if (!("error" in outcome)) bench.ledger.discard();
  return outcome;
}
