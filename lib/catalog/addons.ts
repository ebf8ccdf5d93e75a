import { CONDITIONS, type ConditionStatus } from "./conditions.ts";
import type { MetricEntry } from "./metrics.ts";

const [T, F, U] = ["True", "False", "Unknown"] as const;

const UNAPPLIED = {
  ApplyFailed: F,
  RemoveFailed: F,
  JobCannotStart: F,
  KubeconfigInvalid: F,
  TargetUnreachable: F,
  DisableSourceInvalid: F,
  SourceNotFound: F,
  DependencyCycle: F,
  OwnedElsewhere: F,
  Disabled: F,
  WaitingForCluster: U,
  WaitingForImages: U,
  WaitingForDependency: U,
  WaitingForDependents: U,
  WaitingForRollout: U,
  WaitingForJobSlot: U,
  JobRunning: U,
  ClusterDeleting: U,
  Paused: U,
} as const;

export const ADDON_CONDITIONS = {
  Ready: {
    about: "The add-on is applied, and its pods are ready.",
    reasons: { Ready: T, PodsNotReady: F, ObjectDeleted: F, PodsUnknown: U, ...UNAPPLIED },
  },
  Applied: { about: "The current inputs have been applied.", reasons: { Applied: T, ...UNAPPLIED } },
  Paused: { about: "Nothing is applied or removed.", reasons: { Paused: T, NotPaused: F } },
  Reconciling: CONDITIONS.Reconciling,
  Stalled: { ...CONDITIONS.Stalled, reasons: { Suspended: T, Failing: T, NotStalled: F } },
  Resolved: { about: "An ImageMap's spec.image has a digest.", reasons: { Resolved: T, ResolveFailed: F } },
} as const;

export const ADDON_SET_CONDITIONS = {
  Ready: {
    about: "Each Cluster that matches is up to date and ready.",
    reasons: {
      Ready: T,
      RolloutStopped: F,
      ClustersFailed: F,
      SourceNotFound: F,
      AddonRefused: F,
      RollingOut: U,
      ClustersNotReady: U,
      WaitingForImages: U,
      Removing: U,
      Paused: U,
    },
  },
  Reconciling: ADDON_CONDITIONS.Reconciling,
  Stalled: ADDON_CONDITIONS.Stalled,
} as const;

export type AddonSetReason = keyof typeof ADDON_SET_CONDITIONS.Ready.reasons;
type AddonConditionType = keyof typeof ADDON_CONDITIONS;
export type AddonReason<C extends AddonConditionType> = keyof (typeof ADDON_CONDITIONS)[C]["reasons"] & string;
export type NotAppliedReason = keyof typeof UNAPPLIED;

export interface AddonCondition {
  type: AddonConditionType;
  status: ConditionStatus;
  reason: string;
  message: string;
}

export function addonCondition<C extends AddonConditionType>(
  type: C,
  reason: AddonReason<C>,
  message: string,
): AddonCondition {
  const reasons: Record<string, ConditionStatus> = ADDON_CONDITIONS[type].reasons;
  return { type, status: reasons[reason] ?? U, reason, message };
}

export function addonSetCondition(reason: AddonSetReason, message: string): AddonCondition {
  return { type: "Ready", status: ADDON_SET_CONDITIONS.Ready.reasons[reason], reason, message };
}

const action = ["apply", "remove"] as const;

export const ADDON_METRICS = {
  captf_addon_runs_total: {
    type: "counter",
    zeroed: true,
    help: "Applies and removals of add-ons that have ended.",
    labels: { action, result: ["succeeded", "failed"] },
  },
  captf_addon_run_duration_seconds: {
    type: "histogram",
    help: "How long they took.",
    labels: { action },
    buckets: [0.1, 0.5, 1, 2, 5, 10, 30, 60, 300],
  },
  captf_addon_deleted_objects_total: {
    type: "counter",
    zeroed: true,
    help: "Objects that were pruned after an apply, or deleted by a removal.",
    labels: { action },
  },
  captf_addon_ready: {
    type: "gauge",
    help: "1 if the add-on is Ready, else 0. One that is disabled has no series.",
    labels: { namespace: null, name: null },
  },
} as const satisfies Record<string, MetricEntry>;
