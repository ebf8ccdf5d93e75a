/** Times are milliseconds. This file imports nothing, because `captf --help` loads it. */
export const DEFAULT_SETTINGS = {
  retryBaseDelay: 30_000,
  driftInterval: 1_800_000,
  holdFirstApply: false,
  stateBackups: 5,
  clusterOperationGate: true,
  runnerImage: "",
  runnerImageVolume: false,
  runnerEvents: true,
};
