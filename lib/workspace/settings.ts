import { z } from "zod";
import { jobPolicy } from "../api/schemas/jobs.ts";
import { DEFAULT_SETTINGS } from "./default-settings.ts";

/** The manager's flags that decisions depend on, with their defaults. Times are milliseconds. */
export const managerSettings = z.object({
  retryBaseDelay: z.number().default(DEFAULT_SETTINGS.retryBaseDelay),
  driftInterval: z.number().default(DEFAULT_SETTINGS.driftInterval),
  holdFirstApply: z.boolean().default(DEFAULT_SETTINGS.holdFirstApply),
  /** Every object's own `jobs` is merged over this. */
  jobDefaults: jobPolicy.optional(),
  stateBackups: z.number().default(DEFAULT_SETTINGS.stateBackups),
  clusterOperationGate: z.boolean().default(DEFAULT_SETTINGS.clusterOperationGate),
  runnerImage: z.string().default(DEFAULT_SETTINGS.runnerImage),
  runnerImageVolume: z.boolean().default(DEFAULT_SETTINGS.runnerImageVolume),
  runnerEvents: z.boolean().default(DEFAULT_SETTINGS.runnerEvents),
});

export type ManagerSettings = z.infer<typeof managerSettings>;

/** The longest wait before something that has failed is tried again. */
export const MAX_BACKOFF = 600_000;
