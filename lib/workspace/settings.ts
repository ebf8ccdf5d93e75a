import { z } from "zod";
import { jobPolicy } from "../api/schemas/jobs.ts";

/** The manager's flags that decisions depend on, with their defaults. Times are milliseconds. */
export const managerSettings = z.object({
  retryBaseDelay: z.number().default(30_000),
  driftInterval: z.number().default(1_800_000),
  holdFirstApply: z.boolean().default(false),
  /** Every object's own `jobs` is merged over this. */
  jobDefaults: jobPolicy.optional(),
  stateBackups: z.number().default(5),
  clusterOperationGate: z.boolean().default(true),
  runnerImage: z.string().default(""),
  runnerEvents: z.boolean().default(true),
});

export type ManagerSettings = z.infer<typeof managerSettings>;

export const DEFAULT_SETTINGS = managerSettings.parse({});

/** The longest wait before something that has failed is tried again. */
export const MAX_BACKOFF = 600_000;
