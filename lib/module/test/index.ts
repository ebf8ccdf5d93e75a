import { escapeControls } from "../../encoding/text.ts";
import { messageOf } from "../../kube/errors.ts";
import { counted } from "../../term/layout.ts";
import { shellWord } from "../../term/suggest.ts";
import { confirm, type Terminal } from "../../term/terminal.ts";
import { mirrorProviders } from "../provider-mirror.ts";
import { ModuleTest } from "./checks.ts";
import { TestDirectory, unfinishedTests } from "./directory.ts";
import { Interrupts } from "./interrupts.ts";
import type { LogLine } from "./local-run.ts";
import type { TestReport } from "./report.ts";
import { readTestSetup, type SetupFlags } from "./setup.ts";

export interface TestCaller {
  terminal: Terminal;
  /** How the user calls `module`. */
  program: string;
  yes: boolean;
}

function logTo({ err }: Terminal): LogLine {
  return (line) => {
    try {
      err.write(`${line.split("\t").map(escapeControls).join("\t")}\n`);
    } catch {
      // A terminal that has been closed must not keep the destroy from running.
    }
  };
}

const destroyCommand = ({ program }: TestCaller, path: string): string => `${program} destroy ${shellWord(path)}`;

function finishTest(caller: TestCaller, folder: TestDirectory, { checks }: ModuleTest, empty: boolean): TestReport {
  const { module, role, name } = folder.setup;
  if (empty) folder.remove();
  const kept = empty ? undefined : { folder: folder.path, command: destroyCommand(caller, folder.path) };
  return { module, role, name, passed: checks.every(({ status }) => status !== "fail"), checks, kept };
}

export async function testModule(
  caller: TestCaller,
  directory: string,
  flags: SetupFlags & { wait: number },
): Promise<TestReport> {
  const log = logTo(caller.terminal);
  const { setup, sources } = await readTestSetup(directory, flags);
  for (const path of unfinishedTests())
    log(`Warning: an earlier test was not finished. Run: ${destroyCommand(caller, path)}`);
  log(`This applies ${setup.module} as the ${setup.role} ${setup.name}, with ${setup.runtime}.`);
  log("It creates real resources with the credentials in your environment, and then destroys them.");
  if (!caller.yes) await confirm(caller.terminal);

  const interrupts = new Interrupts(log);
  const folder = await TestDirectory.create(setup);
  log(`captf: if this process is killed, finish with: ${destroyCommand(caller, folder.path)}`);
  const test = new ModuleTest(folder, log);
  try {
    if (flags.providers) mirrorProviders([flags.providers], folder.providers);
    await test.runChecks(sources, flags.wait, interrupts.checks);
  } catch (error) {
    test.checks.push({ check: "apply", status: "fail", message: messageOf(error) });
  }
  return finishTest(caller, folder, test, !test.began || (await test.destroy(interrupts.beginDestroy())));
}

/** Destroys what an earlier test has left. */
export async function destroyUnfinishedTest(caller: TestCaller, path: string): Promise<TestReport> {
  const log = logTo(caller.terminal);
  const folder = await TestDirectory.open(path);
  const { role, name, module } = folder.setup;
  const { resources } = await folder.fetch();
  log(`This destroys ${counted(resources, "resource")} of the ${role} ${name}, with the module in ${module}.`);
  if (!caller.yes) await confirm(caller.terminal);
  const test = new ModuleTest(folder, log);
  return finishTest(caller, folder, test, await test.destroy(new Interrupts(log).beginDestroy()));
}
