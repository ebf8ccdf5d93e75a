import type { LogLine } from "./local-run.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** A signal ends the checks. The destroy goes on unless Ctrl-C is pressed twice more while it runs. */
export class Interrupts {
  private readonly checking = new AbortController();
  private readonly destroying = new AbortController();
  private phase: "checks" | "destroy" | "warned" = "checks";
  readonly checks: AbortSignal = this.checking.signal;

  constructor(private readonly log: LogLine) {
    for (const signal of SIGNALS) process.on(signal, () => this.receive(signal));
  }

  beginDestroy(): AbortSignal {
    this.phase = "destroy";
    return this.destroying.signal;
  }

  private receive(signal: (typeof SIGNALS)[number]): void {
    if (this.phase === "checks") {
      this.log("captf: stopping; once the runtime has saved its state, the destroy follows");
      this.checking.abort();
    } else if (this.phase === "warned" && signal === "SIGINT") {
      this.log("captf: stopping the destroy");
      this.destroying.abort();
    } else {
      this.log("captf: the destroy continues; to stop it and keep the state, press Ctrl-C again");
      this.phase = "warned";
    }
  }
}
