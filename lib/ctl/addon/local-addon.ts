import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type AddonCommandOptions, runAddonCommand, runApplyCommand } from "../../addons/command.ts";
import {
  type AddonOutcome,
  applyYaml,
  failedOutcome,
  recordCommandOutput,
  removeApplied,
} from "../../addons/engine.ts";
import { disableStatusOf } from "../../addons/model/disable.ts";
import type { AddonInputs } from "../../addons/model/inputs.ts";
import { addonInputHash } from "../../addons/model/inputs.ts";
import { describeObject, type ObjectRef } from "../../addons/model/objects.ts";
import { addonTimeout } from "../../addons/model/prepare.ts";
import { joinProblems } from "../../addons/model/problems.ts";
import { substituteCommand } from "../../addons/model/substitute.ts";
import { PodDiscovery } from "../../addons/pod-discovery.ts";
import { TargetClient } from "../../addons/target-client.ts";
import type { AddonCommand, AddonStatus, ApplySpec } from "../../api/addons.ts";
import { applySpec } from "../../api/schemas/addon.ts";
import { kubeconfigText } from "../../kinds/kubeconfig.ts";
import { sleep } from "../../kube/backoff.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import { microTime } from "../../kube/resource.ts";
import { counted } from "../../term/layout.ts";
import type { AddonFile } from "./file.ts";
import { resolveFileImages } from "./images.ts";
import { fileDisableState, fileSources, fileValues } from "./inputs.ts";
import { FileInventoryStore } from "./inventory.ts";
import type { AddonLogger } from "./logger.ts";

interface LocalAddonContext {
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
  inputs: AddonInputs,
  command: AddonCommand,
  start: (run: AddonCommandOptions) => Promise<T>,
): Promise<T> {
  const { spec, images } = inputs;
  const ready = substituteCommand(command, inputs);
  const folder = mkdtempSync(join(tmpdir(), "captf-addon-"));
  try {
    const kubeconfig = join(folder, "kubeconfig");
    writeFileSync(kubeconfig, kubeconfigText(target), { mode: 0o600 });
    const log = (line: string): void => logger.output(command.args[0] ?? "", line, "err");
    return await start({ ...ready, images, kubeconfig, directory, timeout: addonTimeout(spec), signal, log });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function applyLocalAddon(context: LocalAddonContext, inputs: AddonInputs): Promise<AddonOutcome> {
  const { applyCmd } = inputs.spec;
  if (!applyCmd) return applyYaml(context, inputs);
  // A command that is cut short may have left something for deleteCmd.
  await context.store.save(context.store.inventory);
  return recordCommandOutput(context, inputs, await withKubeconfig(context, inputs, applyCmd, runApplyCommand));
}

async function removeLocalAddon(context: LocalAddonContext, inputs: AddonInputs): Promise<AddonOutcome> {
  const { deleteCmd } = inputs.spec;
  if (deleteCmd) await withKubeconfig(context, inputs, deleteCmd, runAddonCommand);
  const outcome = deleteCmd ? { deleted: [], left: [] } : await removeApplied(context, inputs);
  if (!("error" in outcome)) context.store.discard();
  return outcome;
}

/** What the add-ons of one `ctl addon run` share. */
export interface LocalSession {
  target: ApiTarget;
  /** The directory of its inventories. */
  inventoryDirectory: string;
  /** By name. */
  addons: Map<string, LocalAddon>;
  signal: AbortSignal;
}

const READINESS_POLL = 500;

/** One add-on of a file. Each public method leaves its result in `status`, and none throws. */
export class LocalAddon {
  status: AddonStatus = {};
  /** What the last apply that succeeded has made. Undefined before that, and after a removal. */
  applied?: { spec: ApplySpec; objects: ObjectRef[] };

  constructor(
    readonly name: string,
    private readonly session: LocalSession,
    readonly logger: AddonLogger,
  ) {}

  /** Applies or removes, as the file says. The same inputs are applied again only when triggered, or after a failure. */
  async sync(file: AddonFile, triggered: boolean): Promise<void> {
    const before = this.status.disableStatus;
    const { state, reason } = fileDisableState(file, this.name);
    this.status.disableStatus = disableStatusOf({ state, reason }, before, Date.now());
    if (state === "Error") return;
    if (state === "Enabled") return this.apply(file, triggered);
    if (!before?.disabled) this.logger.info(`Disabled. ${reason}`);
    await this.remove(file, { evenUnknown: false });
  }

  /** `evenUnknown` runs deleteCmd though this machine has no record of an apply. */
  async remove(file: AddonFile, { evenUnknown }: { evenUnknown: boolean }): Promise<void> {
    const { name, logger } = this;
    const spec = this.specIn(file);
    this.status = { disableStatus: this.status.disableStatus };
    this.applied = undefined;
    await this.attempt(file, async (context) => {
      if (!context.store.exists && !(evenUnknown && spec.deleteCmd)) {
        if (evenUnknown) logger.info("Nothing to remove: this machine has no record of applying it to this cluster.");
        return undefined;
      }
      const dependent = [...file.KubernetesApply].find(
        ([other, { spec }]) =>
          spec.dependsOn?.some((on) => on.name === name) &&
          new FileInventoryStore(this.session.inventoryDirectory, other).exists,
      );
      if (dependent) throw new Error(`${dependent[0]} depends on it, and has not been removed`);
      // A missing image must not block a removal.
      const images = spec.deleteCmd ? await resolveFileImages(file, spec, context.signal).catch(() => []) : [];
      return removeLocalAddon(context, { name, spec, images, values: spec.deleteCmd && fileValues(file, spec) });
    });
  }

  /** Why the add-on is not as the file wants it. */
  get problem(): string | undefined {
    const { disableStatus, error } = this.status;
    return disableStatus?.state === "Error" ? `${disableStatus.reason} Nothing was changed.` : error;
  }

  private async apply(file: AddonFile, triggered: boolean): Promise<void> {
    const { disableStatus, appliedInputHash, error } = this.status;
    const spec = this.specIn(file);
    await this.attempt(file, async (context) => {
      const images = await resolveFileImages(file, spec, context.signal);
      const inputs = {
        name: this.name,
        spec,
        images,
        sources: fileSources(file, spec),
        values: fileValues(file, spec),
      };
      const hash = addonInputHash(inputs);
      if (hash === appliedInputHash && !error && !triggered) return undefined;
      const deadline = Date.now() + addonTimeout(spec);
      for (const { name } of spec.dependsOn ?? []) await this.session.addons.get(name)?.untilReady(deadline);
      const lastApplyStartTime = microTime(Date.now());
      const outcome = await applyLocalAddon(context, inputs).catch(failedOutcome);
      const made = "error" in outcome ? undefined : outcome.made;
      const times = { lastApplyStartTime, lastApplyTime: microTime(Date.now()) };
      this.status = { appliedInputHash: hash, ...times, resultYAML: made?.yaml, disableStatus };
      if (made) this.applied = { spec, objects: made.objects };
      return outcome;
    });
  }

  /** For a dependent, which fails if this one is not ready by the deadline. */
  private async untilReady(deadline: number): Promise<void> {
    const { name, applied, problem, session } = this;
    if (!applied || problem) throw new Error(`it depends on ${name}, which is not applied`);
    const { target, signal } = session;
    const discovery = new PodDiscovery(new TargetClient(target, { signal }), applied.spec, applied.objects);
    for (let { faults } = await discovery.readiness(); faults.length > 0; { faults } = await discovery.readiness()) {
      if (Date.now() >= deadline)
        throw new Error(`its timeout passed while it waited for ${name}, where ${joinProblems(faults)}`);
      await sleep(READINESS_POLL, signal);
    }
  }

  /** `work` returns nothing if it has found nothing to do. */
  private async attempt(
    file: AddonFile,
    work: (context: LocalAddonContext) => Promise<AddonOutcome | undefined>,
  ): Promise<void> {
    const { name, session, logger } = this;
    // Read each time, since another run may have changed it.
    const store = (): FileInventoryStore => new FileInventoryStore(session.inventoryDirectory, name);
    const outcome = await Promise.try(() =>
      work({ ...session, store: store(), directory: file.directory, logger }),
    ).catch(failedOutcome);
    if (!outcome) return;
    if ("error" in outcome) {
      this.status = { ...this.status, error: outcome.error, resultYAML: undefined };
      return;
    }
    for (const object of outcome.deleted) logger.info(`Deleted ${describeObject(object)}.`);
    for (const object of outcome.left)
      logger.info(`Left ${describeObject(object)} in place, since others also manage it.`);
    logger.info(outcome.made ? `Applied ${counted(outcome.made.objects.length, "object")}.` : "Removed.");
  }

  /** The spec without the fields that only the manager uses, so that changing those starts no apply. */
  private specIn(file: AddonFile): ApplySpec {
    return applySpec.parse(file.KubernetesApply.get(this.name)?.spec);
  }
}
