/** Aborts on the first SIGTERM or SIGINT. A second Ctrl-C ends the process at once. */
export function untilTerminated(): AbortSignal {
  const controller = new AbortController();
  process.on("SIGTERM", () => controller.abort()).once("SIGINT", () => controller.abort());
  return controller.signal;
}
