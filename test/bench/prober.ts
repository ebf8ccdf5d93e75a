import { readFileSync } from "node:fs";

/**
 * A worker that asks /healthz every 25 ms, and reports each longer stall than the last. A wait counts only as far as
 * the manager's main thread computed meanwhile, since on a busy machine the rest is the scheduler's doing.
 */
self.onmessage = async ({ data: { url, pid } }) => {
  const computed = () => Number(readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ")[0]) / 1e6;
  for (let longest = 0; ; await Bun.sleep(25)) {
    const [began, before] = [performance.now(), computed()];
    const answered = await fetch(url).then(
      (response) => response.text(),
      () => false,
    );
    const stall = Math.min(performance.now() - began, computed() - before);
    if (!answered || stall <= longest) continue;
    longest = stall;
    postMessage(stall);
  }
};
