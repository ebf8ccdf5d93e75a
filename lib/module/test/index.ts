import { escapeControls } from "../../encoding/text.ts";
import { messageOf } from "../../kube/errors.ts";
import { counted } from "../../term/layout.ts";
import { shellWord } from "../../term/suggest.ts";
import { confirm, type Terminal } from "../../term/terminal.ts";
import { mirrorProviders } from "../provider-mirror.ts";
import { Folder, leftovers } from "./folder.ts";
import { Interrupts } from "./interrupts.ts";
import type { Log } from "./local-run.ts";
import type { TestReport } from "./report.ts";
import { type SetupFlags, setUp } from "./setup.ts";
import { Trial } from "./trial.ts";

export interface Caller {
  terminal: Terminal;
  /** How the user calls `module`. */
  program: string;
  yes: boolean;
}

function logTo({ err }: Terminal): Log {
  return (line) => {
    try {
      err.write(`${line.split("\t").map(escapeControls).join("\t")}\n`);
    } catch {
      // A terminal that has been closed must not keep the destroy from running.
    }
  };
}

const finishing = ({ program }: Caller, path: string): string => `${program} destroy ${shellWord(path)}`;

function conclude(caller: Caller, folder: Folder, { checks }: Trial, empty: boolean): TestReport {
  const { module, role, name } = folder.setup;
  if (empty) folder.remove();
  const kept = empty ? undefined : { folder: folder.path, command: finishing(caller, folder.path) };
  return { module, role, name, passed: checks.every(({ status }) => status !== "fail"), checks, kept };
}

export async function testModule(
  caller: Caller,
  directory: string,
  flags: SetupFlags & { wait: number },
): Promise<TestReport> {
  const log = logTo(caller.terminal);
  const { setup, sources } = await setUp(directory, flags);
  for (const path of leftovers()) log(`Warning: an earlier test was not finished. Run: ${finishing(caller, path)}`);
  log(`This applies ${setup.module} as the ${setup.role} ${setup.name}, with ${setup.runtime}.`);
  log("It creates real resources with the credentials in your environment, and then destroys them.");
  if (!caller.yes) await confirm(caller.terminal);

  const interrupts = new Interrupts(log);
  const folder = await Folder.create(setup);
  log(`captf: should this process be killed, finish with: ${finishing(caller, folder.path)}`);
  const trial = new Trial(folder, log);
  try {
    if (flags.providers) mirrorProviders([flags.providers], folder.providers);
    await trial.examine(sources, flags.wait, interrupts.checks);
  } catch (error) {
    trial.checks.push({ check: "apply", status: "fail", message: messageOf(error) });
  }
  return conclude(caller, folder, trial, !trial.began || (await trial.destroy(interrupts.beginDestroy())));
}

/** Destroys what an earlier test has left. */
export async function destroyLeftover(caller: Caller, path: string): Promise<TestReport> {
  const log = logTo(caller.terminal);
  const folder = await Folder.open(path);
  const { role, name, module } = folder.setup;
  const { resources } = await folder.fetch();
  log(`This destroys ${counted(resources, "resource")} of the ${role} ${name}, with the module in ${module}.`);
  if (!caller.yes) await confirm(caller.terminal);
  const trial = new Trial(folder, log);
  return conclude(caller, folder, trial, await trial.destroy(new Interrupts(log).beginDestroy()));
}
