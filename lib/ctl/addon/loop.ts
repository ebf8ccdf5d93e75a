import { basename } from "node:path";
import { jsonEqual } from "../../encoding/json.ts";
import { backoff } from "../../kube/backoff.ts";
import { messageOf } from "../../kube/errors.ts";
import { span } from "../../term/layout.ts";
import type { Ctl } from "../context.ts";
import { Attachment } from "./attachment.ts";
import { type Button, buttonsOf, readKeys } from "./buttons.ts";
import type { AddonFile } from "./file.ts";
import { syncOrder } from "./inputs.ts";
import { LocalAddon, type LocalSession } from "./local-addon.ts";
import { type AddonLogger, createAddonLogger } from "./logger.ts";
import { Notifier } from "./notifier.ts";
import { watchFiles } from "./watch.ts";

interface Tracked {
  addon: LocalAddon;
  attachment: Attachment;
  /** When it is next synced. */
  due: number;
  triggered: boolean;
  failures: number;
}

const NEVER = Number.POSITIVE_INFINITY;

/** Keeps the add-ons of a file applied, one at a time and in order. */
export class AddonLoop {
  private tracked = new Map<string, Tracked>();
  private readonly notifier = new Notifier();
  private readonly logger: AddonLogger;
  private buttons: Button[] = [];
  private watches?: { of: unknown; abort: AbortController };
  private stale = false;

  constructor(
    private readonly ctl: Ctl,
    private readonly session: LocalSession,
    private readonly path: string,
    private readonly read: () => AddonFile,
  ) {
    this.logger = createAddonLogger(ctl, basename(path));
  }

  async run(confirmed: AddonFile): Promise<void> {
    const { signal } = this.session;
    await this.watch(confirmed, { watchedPaths: [this.path] }, signal, () => {
      this.stale = true;
      this.notifier.notify();
    });
    if (this.ctl.terminal.ask) readKeys(signal, (key) => this.press(key));
    let file = await this.load(confirmed);
    while (!signal.aborted) {
      if (this.stale) file = await this.reload(file);
      for (const entry of this.tracked.values())
        if (entry.due <= Date.now() && !signal.aborted) await this.sync(entry, file);
      const next = Math.min(...this.tracked.values().map(({ due }) => due));
      await this.notifier.wait(signal, Math.max(0, next - Date.now()));
    }
    for (const { attachment } of this.tracked.values()) attachment.stop();
  }

  private async sync(entry: Tracked, file: AddonFile): Promise<void> {
    const { addon, attachment, triggered } = entry;
    // Reset before the sync, so that a trigger during it is not lost.
    Object.assign(entry, { due: NEVER, triggered: false });
    await addon.sync(file, triggered);
    if (this.session.signal.aborted) return;
    if (addon.applied) attachment.follow({ target: this.session.target, ...addon.applied });
    else attachment.stop();
    entry.failures = addon.problem ? entry.failures + 1 : 0;
    if (!addon.problem) return;
    // Only a change to the file can fix an invalid disableSource, so there is no retry.
    if (addon.status.disableStatus?.state === "Error") return addon.logger.warn(addon.problem);
    const delay = backoff(entry.failures, 1000, 60_000);
    entry.due = Math.min(entry.due, Date.now() + delay);
    addon.logger.warn(`Failed, and trying again in ${span(delay)}: ${addon.problem}`);
  }

  private async reload(last: AddonFile): Promise<AddonFile> {
    this.stale = false;
    try {
      const file = this.read();
      this.logger.info("Changed.");
      for (const warning of file.warnings) if (!last.warnings.includes(warning)) this.logger.warn(warning);
      return await this.load(file);
    } catch (error) {
      this.logger.warn(`Continuing with the last good version: ${messageOf(error)}`);
      return last;
    }
  }

  private async load(file: AddonFile): Promise<AddonFile> {
    const before = this.tracked;
    this.tracked = new Map();
    this.session.addons.clear();
    for (const name of syncOrder(file)) {
      const logger = createAddonLogger(this.ctl, name);
      const {
        addon = new LocalAddon(name, this.session, logger),
        attachment = new Attachment(logger),
        triggered = false,
      } = before.get(name) ?? {};
      this.session.addons.set(name, addon);
      this.tracked.set(name, { addon, attachment, triggered, due: 0, failures: 0 });
    }
    for (const [name, { addon, attachment }] of before) {
      if (this.tracked.has(name)) continue;
      attachment.stop();
      addon.logger.info("It is no longer in the file. What it applied stays.");
    }
    await this.updateWatches(file);
    this.updateButtons(buttonsOf(file));
    return file;
  }

  private async updateWatches(file: AddonFile): Promise<void> {
    const watches = [...file.FileWatch].flatMap(([name, { spec }]) => {
      const users = [...file.KubernetesApply].filter(([, addon]) => addon.spec.restartOn?.fileWatches?.includes(name));
      return users.length > 0 ? { spec, addons: users.map(([addon]) => addon) } : [];
    });
    if (jsonEqual(watches, this.watches?.of)) return;
    this.watches?.abort.abort();
    this.watches = { of: watches, abort: new AbortController() };
    const signal = AbortSignal.any([this.session.signal, this.watches.abort.signal]);
    for (const { spec, addons } of watches)
      await this.watch(file, spec, signal, (path) => this.trigger(addons, `${path} has changed.`));
  }

  private updateButtons(buttons: Button[]): void {
    if (jsonEqual(buttons, this.buttons)) return;
    this.buttons = buttons;
    if (this.ctl.terminal.ask) for (const { key, text } of buttons) this.logger.info(`Press ${key} for: ${text}`);
    else this.logger.warn("There is no terminal, so no key presses a button.");
  }

  private watch(
    { directory }: AddonFile,
    what: Parameters<typeof watchFiles>[1],
    signal: AbortSignal,
    changed: (path: string) => void,
  ): Promise<void> {
    const failed = (error: unknown): void => this.logger.warn(`Cannot watch: ${messageOf(error)}`);
    return watchFiles(directory, what, signal, { changed, failed });
  }

  private press(pressed: string): void {
    const button = this.buttons.find(({ key }) => key === pressed);
    if (button) this.trigger(button.addons, `Pressed: ${button.text}`);
  }

  private trigger(addons: string[], why: string): void {
    for (const entry of addons.flatMap((name) => this.tracked.get(name) ?? [])) {
      Object.assign(entry, { due: 0, triggered: true, failures: 0 });
      entry.addon.logger.info(why);
    }
    this.notifier.notify();
  }
}
