import { listBackups, listOwned, readBackup } from "../../state/backup.ts";
import { decodeState, type StateFile } from "../../state/file.ts";
import { readState, type StateContent, stateFileOf } from "../../state/read.ts";
import { readRecord } from "../../state/records.ts";
import type { Backup } from "../../workspace/snapshot.ts";
import type { Ctl } from "../context.ts";
import type { TargetObject } from "../refs.ts";
import type { StoreCopies } from "./store-copies.ts";
import { openStoreCopies } from "./store-copies.ts";

/** An object's state, its backups and its copies in the store, as they were at one moment. */
export class StateHistory {
  private constructor(
    private readonly ctl: Ctl,
    private readonly target: TargetObject,
    private readonly content: StateContent,
    readonly backups: Backup[],
    readonly store: StoreCopies,
    /** No state of this object has had a higher one. */
    readonly highestSerial: number,
  ) {}

  static async open(ctl: Ctl, target: TargetObject): Promise<StateHistory> {
    const { ref, object } = target;
    const [{ content }, owned, { record }, store] = await Promise.all([
      readState(ctl.kube, ref),
      listOwned(ctl.kube, ref),
      readRecord(ctl.kube, ref),
      openStoreCopies(ctl.kube, ref),
    ]);
    const backups = listBackups(ref, owned);
    const serials = [
      content.is === "read" ? content.serial : 0,
      backups[0]?.serial,
      record?.serial,
      ...store.copies.map(({ serial }) => serial),
      object.status?.observedStateSerial,
    ];
    return new StateHistory(ctl, target, content, backups, store, Math.max(...serials.map((serial) => serial ?? 0)));
  }

  get inputsHash(): string | undefined {
    return this.content.is === "read" ? this.content.inputsHash : undefined;
  }

  /** Differs once anything has been written. */
  get stamp(): string {
    return `${this.highestSerial} ${this.content.is === "read" ? this.content.checksum : this.content.is}`;
  }

  backup(serial: number): Backup {
    const found = this.backups.find((backup) => backup.serial === serial);
    if (found) return found;
    const others = [...new Set([...this.backups, ...this.store.copies].map((backup) => backup.serial))].join(", ");
    const unseen = this.store.fault ? `. ${this.store.fault}` : "";
    throw new Error(
      `${this.target.name} has no backup of serial ${serial}; ${others ? `choose one of ${others}` : "it has none"}${unseen}`,
    );
  }

  async onlyInStore(serial: number): ReturnType<StoreCopies["read"]> {
    return this.backups.some((backup) => backup.serial === serial) ? undefined : this.store.read(serial);
  }

  async currentOrNone(): Promise<StateFile | undefined> {
    return this.content.is === "read" ? this.read() : undefined;
  }

  /** The current state, unless a serial names a backup. */
  async raw(serial?: number): Promise<Buffer> {
    const { ctl, target, content } = this;
    if (
      content.is === "read" &&
      (serial === undefined || (serial === content.serial && !this.backups.some((backup) => backup.serial === serial)))
    )
      return stateFileOf(content);
    if (serial !== undefined)
      return (await this.onlyInStore(serial))?.raw ?? readBackup(ctl.kube, target.ref, this.backup(serial));
    const why = "why" in content ? content.why : "does not exist";
    throw new Error(
      `the state of ${target.name} ${why}; see: ${ctl.suggest(target.ref.namespace).ctl("explain", target.name)}`,
    );
  }

  async read(serial?: number): Promise<StateFile> {
    return decodeState(await this.raw(serial), "the state");
  }
}
