import { basename } from "node:path";
import { jsonEqual } from "../../encoding/json.ts";
import { backoff } from "../../kube/backoff.ts";
import { messageOf } from "../../kube/errors.ts";
import { span } from "../../term/layout.ts";
import type { Ctl } from "../context.ts";
import { LocalAddon, type Site } from "./addon.ts";
import { Attachment } from "./attachment.ts";
import { Bell } from "./bell.ts";
import { type Button, buttonsOf, readKeys } from "./buttons.ts";
import type { AddonFile } from "./file.ts";
import { Voice } from "./voice.ts";
import { watchFiles } from "./watch.ts";

interface Kept {
  addon: LocalAddon;
  attachment: Attachment;
  /** When it is next looked at. */
  due: number;
  triggered: boolean;
  failures: number;
}

const NEVER = Number.POSITIVE_INFINITY;

/** Keeps the add-ons of a file applied, one at a time and in the file's order. */
export class Loop {
  private kept = new Map<string, Kept>();
  private readonly bell = new Bell();
  private readonly voice: Voice;
  private buttons: Button[] = [];
  private watches?: { of: unknown; over: AbortController };
  private stale = false;

  constructor(
    private readonly ctl: Ctl,
    private readonly site: Site,
    private readonly path: string,
    private readonly read: () => AddonFile,
  ) {
    this.voice = new Voice(ctl, basename(path));
  }

  async run(confirmed: AddonFile): Promise<void> {
    const { signal } = this.site;
    await this.watch(confirmed, { watchedPaths: [this.path] }, signal, () => {
      this.stale = true;
      this.bell.ring();
    });
    if (this.ctl.terminal.ask) readKeys(signal, (key) => this.press(key));
    let file = await this.adopt(confirmed);
    while (!signal.aborted) {
      if (this.stale) file = await this.reload(file);
      for (const kept of this.kept.values()) if (kept.due <= Date.now() && !signal.aborted) await this.sync(kept, file);
      await this.bell.wait(
        signal,
        Math.min(...[...this.kept.values()].map(({ due }) => Math.max(0, due - Date.now()))),
      );
    }
    for (const { attachment } of this.kept.values()) attachment.stop();
  }

  private async sync(kept: Kept, file: AddonFile): Promise<void> {
    const { addon, attachment, triggered } = kept;
    // Before the work, so that a trigger during it counts.
    Object.assign(kept, { due: NEVER, triggered: false });
    await addon.sync(file, triggered);
    if (this.site.signal.aborted) return;
    if (addon.applied) attachment.follow({ target: this.site.target, ...addon.applied });
    else attachment.stop();
    kept.failures = addon.fault ? kept.failures + 1 : 0;
    if (!addon.fault) return;
    // Only a change to the file can mend that.
    if (addon.status.disableStatus?.state === "Error") return addon.voice.warn(addon.fault);
    const delay = backoff(kept.failures, 1000, 60_000);
    kept.due = Math.min(kept.due, Date.now() + delay);
    addon.voice.warn(`Failed, and trying again in ${span(delay)}: ${addon.fault}`);
  }

  private async reload(last: AddonFile): Promise<AddonFile> {
    this.stale = false;
    try {
      const file = this.read();
      this.voice.say("Changed.");
      for (const warning of file.warnings) if (!last.warnings.includes(warning)) this.voice.warn(warning);
      return await this.adopt(file);
    } catch (error) {
      this.voice.warn(`Going on with the last good version: ${messageOf(error)}`);
      return last;
    }
  }

  private async adopt(file: AddonFile): Promise<AddonFile> {
    const before = this.kept;
    this.kept = new Map();
    for (const name of file.KubernetesApply.keys()) {
      const voice = new Voice(this.ctl, name);
      const {
        addon = new LocalAddon(name, this.site, voice),
        attachment = new Attachment(voice),
        triggered = false,
      } = before.get(name) ?? {};
      this.kept.set(name, { addon, attachment, triggered, due: 0, failures: 0 });
    }
    for (const [name, { addon, attachment }] of before) {
      if (this.kept.has(name)) continue;
      attachment.stop();
      addon.voice.say("It has left the file. What it applied stays.");
    }
    await this.adoptWatches(file);
    this.adoptButtons(buttonsOf(file));
    return file;
  }

  private async adoptWatches(file: AddonFile): Promise<void> {
    const watches = [...file.FileWatch].flatMap(([name, { spec }]) => {
      const users = [...file.KubernetesApply].filter(([, addon]) => addon.spec.restartOn?.fileWatches?.includes(name));
      return users.length > 0 ? { spec, addons: users.map(([addon]) => addon) } : [];
    });
    if (jsonEqual(watches, this.watches?.of)) return;
    this.watches?.over.abort();
    this.watches = { of: watches, over: new AbortController() };
    const signal = AbortSignal.any([this.site.signal, this.watches.over.signal]);
    for (const { spec, addons } of watches)
      await this.watch(file, spec, signal, (path) => this.trigger(addons, `${path} has changed.`));
  }

  private adoptButtons(buttons: Button[]): void {
    if (jsonEqual(buttons, this.buttons)) return;
    this.buttons = buttons;
    if (this.ctl.terminal.ask) for (const { key, text } of buttons) this.voice.say(`Press ${key} for: ${text}`);
    else this.voice.warn("There is no terminal, so no key presses a button.");
  }

  private watch(
    { directory }: AddonFile,
    what: Parameters<typeof watchFiles>[1],
    signal: AbortSignal,
    changed: (path: string) => void,
  ): Promise<void> {
    const failed = (error: unknown): void => this.voice.warn(`Cannot watch: ${messageOf(error)}`);
    return watchFiles(directory, what, signal, { changed, failed });
  }

  private press(pressed: string): void {
    const button = this.buttons.find(({ key }) => key === pressed);
    if (button) this.trigger(button.addons, `Pressed: ${button.text}`);
  }

  private trigger(addons: string[], why: string): void {
    for (const kept of addons.flatMap((name) => this.kept.get(name) ?? [])) {
      Object.assign(kept, { due: 0, triggered: true, failures: 0 });
      kept.addon.voice.say(why);
    }
    this.bell.ring();
  }
}
