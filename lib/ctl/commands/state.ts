import { timestamp } from "../../encoding/text.ts";
import { ignoring } from "../../kube/errors.ts";
import { listBackups, listOwned } from "../../state/backup.ts";
import { instancesOf } from "../../state/file.ts";
import { stateForWorkstation } from "../../state/layout.ts";
import type { Ctl } from "../context.ts";
import { escapedJson, printWarnings, show } from "../print.ts";
import { getTarget } from "../refs.ts";
import { compareStates } from "../state/compare.ts";
import { StateHistory } from "../state/history.ts";
import { openStoreCopies } from "../state/store-copies.ts";
import { type BackupsReport, backupsView, resourcesView, stateDiffView } from "../views/state.ts";

export async function showBackups(ctl: Ctl, text: string): Promise<undefined> {
  const { name, ref, object } = await getTarget(ctl, text);
  const owned = await listOwned(ctl.kube, ref).catch(ignoring(403));
  const local: Omit<BackupsReport["backups"][number], "current" | "in">[] = owned
    ? listBackups(ref, owned)
    : (object.status?.stateBackups ?? []);
  const { copies, fault } = await openStoreCopies(ctl.kube, ref);
  const further = copies.filter((copy) => !local.some(({ serial }) => serial === copy.serial));
  const backups = [...local, ...further]
    .sort((a, b) => b.serial - a.serial)
    .map(({ serial, takenAt, bytes, resources, lineage }) => ({
      serial,
      takenAt,
      bytes,
      resources,
      lineage,
      current: serial === object.status?.observedStateSerial,
      in: Object.entries({ cluster: local, store: copies }).flatMap(([place, all]) =>
        all.some((one) => one.serial === serial) ? place : [],
      ),
    }));
  printWarnings(ctl, fault ? [fault] : []);
  show(ctl, { object: name, observedAt: timestamp(ctl.now()), backups }, backupsView);
}

export async function showResources(ctl: Ctl, text: string, serial?: number): Promise<undefined> {
  const target = await getTarget(ctl, text);
  const state = await (await StateHistory.open(ctl, target)).read(serial);
  const resources = instancesOf(state).map(({ address, status }) => ({ address, tainted: status === "tainted" }));
  show(ctl, { object: target.name, serial: state.serial, resources }, resourcesView);
}

export async function showStateDiff(
  ctl: Ctl,
  text: string,
  serials: { from?: number; to?: number },
): Promise<undefined> {
  const target = await getTarget(ctl, text);
  const history = await StateHistory.open(ctl, target);
  const newer = await history.read(serials.to);
  const from = serials.from ?? history.backups.find(({ serial }) => serial < newer.serial)?.serial;
  if (from === undefined)
    throw new Error(`${target.name} has no backup from before serial ${newer.serial} to compare with`);
  const difference = compareStates(await history.read(from), newer);
  show(ctl, { object: target.name, from, to: newer.serial, ...difference }, stateDiffView);
}

export async function pullState(ctl: Ctl, text: string, serial?: number): Promise<undefined> {
  const raw = stateForWorkstation(await (await StateHistory.open(ctl, await getTarget(ctl, text))).raw(serial));
  const { out } = ctl.terminal;
  out.write(out.rows === undefined ? raw : `${escapedJson(raw.toString().trimEnd())}\n`);
}
