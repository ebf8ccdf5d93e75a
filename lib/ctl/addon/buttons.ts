import type { AddonFile } from "./file.ts";

const KEYS = "123456789abcdefghijklmnopqrstuvwxyz";
const CTRL_C = "\x03";

export interface Button {
  key: string;
  text: string;
  addons: string[];
}

/** A button needs no UIButton document, since it has none in the manager. */
export function buttonsOf(file: AddonFile): Button[] {
  const uses = [...file.KubernetesApply].flatMap(([addon, { spec }]) =>
    (spec.restartOn?.uiButtons ?? []).map((button) => ({ addon, button })),
  );
  return [...Map.groupBy(uses, ({ button }) => button)]
    .filter(([name]) => !file.UIButton.get(name)?.spec?.disabled)
    .slice(0, KEYS.length)
    .map(([name, users], index) => ({
      key: KEYS.charAt(index),
      text: file.UIButton.get(name)?.spec?.text || name,
      addons: users.map(({ addon }) => addon),
    }));
}

/** Hands over each key of the terminal as it is pressed, until the signal aborts. */
export function readKeys(signal: AbortSignal, pressed: (key: string) => void): void {
  const { stdin } = process;
  const take = (chunk: Buffer): void => {
    const keys = chunk.toString();
    // A terminal in raw mode sends no signal of its own.
    if (keys.includes(CTRL_C)) process.kill(process.pid, "SIGINT");
    // Keys such as Delete send a sequence with digits in it.
    else if (!keys.includes("\x1b")) for (const key of keys) pressed(key);
  };
  stdin.setRawMode(true).on("data", take).resume();
  signal.addEventListener("abort", () => stdin.setRawMode(false).off("data", take).pause());
}
