import { expect, test } from "bun:test";
import { ROOT } from "../../support/programs.ts";

const PROGRAM = `
  import { confirm, processTerminal } from "./lib/term/terminal.ts";
  console.log(await confirm(processTerminal()).then(() => "confirmed", (error) => error.message));
  process.exit(0);`;

/** Asks on a terminal with stdout in a pipe, and returns what went into the pipe. */
async function answer(keys) {
  const asked = Promise.withResolvers();
  const closed = Promise.withResolvers();
  let screen = "";
  const child = Bun.spawn(["sh", "-c", 'out=$("$0" -e "$1"); echo "stdout<$out>"', process.execPath, PROGRAM], {
    cwd: ROOT,
    terminal: {
      data(_terminal, bytes) {
        screen += Buffer.from(bytes);
        if (screen.includes("[y/N]")) asked.resolve();
      },
      exit: closed.resolve,
    },
  });
  await asked.promise;
  child.terminal.write(keys);
  await Promise.all([child.exited, closed.promise]);
  child.terminal.close();
  return /stdout<(.*)>/s.exec(screen)?.[1];
}

test.each(["y\r", "y\n", "YES\r", "yx\x7f\r"])("%j confirms, and the prompt stays out of stdout", async (keys) => {
  expect(await answer(keys)).toBe("confirmed");
});

test.each(["\r", "n\r", "ok\r", "yikes\r", "\x1b[A\r", "\x03", "\x04", "y\x03", "y\x04"])(
  "%j declines",
  async (keys) => {
    expect(await answer(keys)).toBe("declined; nothing was changed");
  },
);
