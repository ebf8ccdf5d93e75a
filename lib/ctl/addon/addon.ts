import { judgeSwitch } from "../../addons/core/disable.ts";
import { describe, type Identity } from "../../addons/core/objects.ts";
import { inputHash } from "../../addons/core/prepare.ts";
import { failure, type Outcome } from "../../addons/engine.ts";
import type { AddonStatus, ApplySpec } from "../../api/addons.ts";
import { applySpec } from "../../api/schemas/addon.ts";
import { timestamp } from "../../encoding/text.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import { microTime } from "../../kube/resource.ts";
import { counted } from "../../term/layout.ts";
import type { AddonFile } from "./file.ts";
import { injectionsOf } from "./images.ts";
import { FileLedger } from "./ledger.ts";
import type { Voice } from "./voice.ts";
import { applyAddon, type Bench, removeAddon } from "./work.ts";

/** The cluster of a run. */
export interface Site {
  target: ApiTarget;
  /** The directory of its inventories. */
  ledgers: string;
  signal: AbortSignal;
}

/** One add-on of a file. Each method leaves its result in `status`, and none throws. */
export class LocalAddon {
  status: AddonStatus = {};
  /** What the last apply that succeeded has made. Undefined before that, and after a removal. */
  applied?: { spec: ApplySpec; objects: Identity[] };

  constructor(
    readonly name: string,
    private readonly site: Site,
    readonly voice: Voice,
  ) {}

  /** Applies or removes, as the file says. The same inputs are applied again only when triggered, or after a failure. */
  async sync(file: AddonFile, triggered: boolean): Promise<void> {
    const before = this.status.disableStatus;
    const { state, reason } = judgeSwitch(this.specIn(file), (name) => {
      const found = file.ConfigMap.get(name);
      return found && (found.data ?? {});
    });
    const disabled = state === "Error" ? (before?.disabled ?? false) : state === "Disabled";
    if (before?.reason !== reason)
      this.status.disableStatus = { state, disabled, reason, lastUpdateTime: timestamp(Date.now()) };
    if (state === "Error") return;
    if (state === "Enabled") return this.apply(file, triggered);
    if (!before?.disabled) this.voice.say(`Disabled. ${reason}`);
    await this.remove(file, { evenUnknown: false });
  }

  /** `evenUnknown` runs deleteCmd though this machine has no record of an apply. */
  async remove(file: AddonFile, { evenUnknown }: { evenUnknown: boolean }): Promise<void> {
    const { name, voice } = this;
    const spec = this.specIn(file);
    this.status = { disableStatus: this.status.disableStatus };
    this.applied = undefined;
    await this.attempt(file, async (bench) => {
      if (!bench.ledger.exists && !(evenUnknown && spec.deleteCmd)) {
        if (evenUnknown) voice.say("Nothing to remove: this machine has no record of applying it to this cluster.");
        return undefined;
      }
      // An image that is gone must not stand in the way of a removal.
      const images = spec.deleteCmd ? await injectionsOf(file, spec, bench.signal).catch(() => []) : [];
      return removeAddon(bench, { name, spec, images });
    });
  }

  /** Why the add-on is not as the file wants it. */
  get fault(): string | undefined {
    const { disableStatus, error } = this.status;
    return disableStatus?.state === "Error" ? `${disableStatus.reason} Nothing was changed.` : error;
  }

  private async apply(file: AddonFile, triggered: boolean): Promise<void> {
    const { disableStatus, appliedInputHash, error } = this.status;
    const spec = this.specIn(file);
    await this.attempt(file, async (bench) => {
      const inputs = { name: this.name, spec, images: await injectionsOf(file, spec, bench.signal) };
      const hash = inputHash(inputs);
      if (hash === appliedInputHash && !error && !triggered) return undefined;
      const lastApplyStartTime = microTime(Date.now());
      const outcome = await applyAddon(bench, inputs).catch(failure);
      const made = "error" in outcome ? undefined : outcome.made;
      const times = { lastApplyStartTime, lastApplyTime: microTime(Date.now()) };
      this.status = { appliedInputHash: hash, ...times, resultYAML: made?.yaml, disableStatus };
      if (made) this.applied = { spec, objects: made.objects };
      return outcome;
    });
  }

  /** `work` returns nothing if it has found nothing to do. */
  private async attempt(file: AddonFile, work: (bench: Bench) => Promise<Outcome | undefined>): Promise<void> {
    const { name, site, voice } = this;
    // Read each time, since another run may have changed it.
    const start = async (): Promise<Outcome | undefined> =>
      work({ ...site, ledger: new FileLedger(site.ledgers, name), directory: file.directory, voice });
    const outcome = await start().catch(failure);
    if (!outcome) return;
    if ("error" in outcome) {
      this.status = { ...this.status, error: outcome.error, resultYAML: undefined };
      return;
    }
    for (const object of outcome.deleted) voice.say(`Deleted ${describe(object)}.`);
    for (const object of outcome.left)
      voice.say(`Left ${describe(object)} in place, since it is not the add-on's alone.`);
    voice.say(outcome.made ? `Applied ${counted(outcome.made.objects.length, "object")}.` : "Removed.");
  }

  /** Without what only the manager uses, so that a change to that applies nothing. */
  private specIn(file: AddonFile): ApplySpec {
    return applySpec.parse(file.KubernetesApply.get(this.name)?.spec);
  }
}
