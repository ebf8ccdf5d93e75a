/** The stages of stopping, each a signal that aborts when its time has come. */
export interface Shutdown {
  /** The runtime is asked to stop, and no further step begins. */
  interrupt: AbortController;
  /** The runtime is killed, which leaves time to store the state. */
  kill: AbortSignal;
  /** The kubelet is about to kill the runner. */
  deadline: AbortSignal;
}

const SAVE_SECONDS = 30;
const REPORT_SECONDS = 5;

/** The stages, and `begin`, which starts them. */
export function stagedShutdown(graceSeconds: number): Shutdown & { begin(): void } {
  const [interrupt, kill, deadline] = [new AbortController(), new AbortController(), new AbortController()];
  const begin = (): void => {
    interrupt.abort();
    setTimeout(() => kill.abort(), (graceSeconds - SAVE_SECONDS) * 1000).unref();
    setTimeout(() => deadline.abort(), (graceSeconds - REPORT_SECONDS) * 1000).unref();
  };
  return { interrupt, kill: kill.signal, deadline: deadline.signal, begin };
}

/** As PID 1 the runner would ignore SIGTERM without a handler. A repeated signal changes nothing. */
export function onTermination(graceSeconds: number): Shutdown {
  const shutdown = stagedShutdown(graceSeconds);
  process.on("SIGTERM", shutdown.begin).on("SIGINT", shutdown.begin);
  return shutdown;
}
