import { readFileSync } from "node:fs";

export const MIB = 1024 * 1024;

export function quantile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}
export const median = (values) => quantile(values, 0.5);

/** Milliseconds. */
export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export async function inParallel(items, width, work) {
  const left = items.values();
  await Promise.all(
    Array.from({ length: width }, async () => {
      for (const item of left) await work(item);
    }),
  );
}

export const upTo = (count) => Array.from({ length: count }, (_, index) => index);

export async function waitFor(holds, interval = 100) {
  while (!(await holds())) await Bun.sleep(interval);
}

/** In MiB. VmHWM is the peak. */
export function memoryOf(pid, field = "VmRSS") {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

/** Milliseconds of CPU, of all threads. */
export function cpuOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** The sum of the series of a scrape that match. */
export function sumOf(text, pattern) {
  const lines = text.matchAll(new RegExp(`^${pattern.source}.* (\\S+)$`, "gm"));
  return lines.reduce((sum, match) => sum + Number(match.at(-1)), 0);
}

export const say = (line) => console.error(`${new Date().toISOString().slice(11, 19)} ${line}`);
