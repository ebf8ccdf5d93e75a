import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { installPinned } from "../../lib/sandbox/programs.ts";

export const ROOT = join(import.meta.dir, "../..");
export const CAPTF = join(ROOT, "dist/captf");

let scratchRoot: string | undefined;
let pinned: Promise<string> | undefined;

/** A new directory, removed when the tests end. */
export function scratch(name = "dir") {
  scratchRoot ??= mkdtempSync(join(tmpdir(), "captf-test-"));
  return mkdtempSync(join(scratchRoot, `${name}-`));
}

export function removeScratch() {
  if (scratchRoot && !process.env.CAPTF_KEEP_TEST_FILES) rmSync(scratchRoot, { recursive: true, force: true });
}

/** Where the pinned programs are. Tests use those, whatever else the machine has. */
export function pinnedPrefix() {
  pinned ??= installPinned(console.error);
  return pinned;
}

/** Has no kubeconfig, so that nothing under test can reach a cluster of the user's. */
export async function testEnv() {
  const { XDG_CACHE_HOME, PATH } = process.env;
  return {
    PATH: `${await pinnedPrefix()}/bin:${PATH}`,
    HOME: scratch("home"),
    // The control planes would otherwise spend much of two cores collecting garbage.
    GOGC: "400",
    // With 10,000 machines that would let the API server grow past 16 GiB. A lower limit would cost it more time for each.
    GOMEMLIMIT: "13GiB",
    XDG_CACHE_HOME: XDG_CACHE_HOME ?? join(await pinnedPrefix(), "../.."),
  };
}

export async function run(command, { input = undefined, env = {}, cwd = undefined } = {}) {
  const child = Bun.spawn(command, {
    cwd,
    env: { ...(await testEnv()), ...env },
    stdin: input === undefined ? "ignore" : Buffer.from(input),
    stdout: "pipe",
    stderr: "pipe",
  });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  return { stdout, stderr, code };
}

export async function mustRun(command, options = {}) {
  const { stdout, stderr, code } = await run(command, options);
  if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}:\n${stderr}${stdout}`);
  return stdout;
}
