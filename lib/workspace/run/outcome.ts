import type { JobResult } from "../../catalog/metrics.ts";
import { printable, truncate } from "../../encoding/text.ts";
import type { ContainerStatus, Job, Pod } from "../../kube/builtin.ts";
import { digestOf } from "../inputs/image.ts";
import type { Run } from "../record/format.ts";
import type { RunProblem, StartProblem } from "../snapshot.ts";
import { decodeResult, type RunProgress, type RunResult } from "./result.ts";

export const SOURCE_CONTAINER = "source";

/** How a run ended. */
export interface RunOutcome {
  result: JobResult;
  /** False only when it is proven that no infrastructure was touched. */
  began: boolean;
  /** Why it did not succeed. */
  summary?: string;
  /** The condition's reason, where one says more than that the operation failed. */
  cause?: StartProblem["reason"];
  report?: RunResult;
  /** Set unless it is proven that the stored state has all that was created. It lists what is known to be missing. */
  unrecorded?: string[];
  digest?: string;
  /** Seconds from the Job's creation to the container's start, and to the end. */
  queued?: number;
  took?: number;
}

/** What is left to judge a run by. Any of it may have been collected. */
export interface RunEvidence {
  job?: Job;
  pod?: Pod;
  /** The note that a runner leaves on the lock Lease: its Job when it locks, its result when it unlocks. */
  note: { job?: string; result?: string; progress?: RunProgress };
  /** Whether the run Lease is still there. If it is not, a missing note proves nothing. */
  leased: boolean;
}

export function jobEnd(job: Job): { type: string; reason?: string; lastTransitionTime?: string } | undefined {
  return job.status?.conditions?.find(
    ({ type, status }) => status === "True" && (type === "Complete" || type === "Failed"),
  );
}

export function podEnded(pod: Pod): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}

function sourceStatus(pod?: Pod): ContainerStatus | undefined {
  return pod?.status?.containerStatuses?.find(({ name }) => name === SOURCE_CONTAINER);
}

/** containerd gives a container that it could not start this reason, and a start time in 1970. */
const START_ERROR = "StartError";

export function containerStartTime(pod?: Pod): string | undefined {
  const state = sourceStatus(pod)?.state;
  if (state?.terminated?.reason === START_ERROR) return undefined;
  return (state?.running ?? state?.terminated)?.startedAt ?? undefined;
}

const WAITING: Record<string, StartProblem["reason"]> = {
  ErrImagePull: "ImagePullFailed",
  ImagePullBackOff: "ImagePullFailed",
  ErrImageNeverPull: "ImagePullFailed",
  InvalidImageName: "ImageInvalid",
  CreateContainerConfigError: "JobRejected",
  CreateContainerError: "JobRejected",
};

/** The kubelet alternates between a pull's error and its backoff. Without these prefixes, the two messages are equal. */
const PULL_NOISE = /^(Back-off pulling image "[^"]*": ErrImagePull: )?(rpc error: code = \w+ desc = )?/;

export function startProblem(reason: StartProblem["reason"], what: string, detail = ""): StartProblem {
  return { reason, message: truncate(printable(`${what}: ${detail}`), 900) };
}

/** How long a pod that cannot start keeps its slot, and its side of the cluster gate. A node takes a while to be added. */
export const STUCK_POD_TIMEOUT = { unschedulable: 300_000, other: 30_000 };

export function startTimeout({ unschedulable }: StartProblem): number {
  return unschedulable ? STUCK_POD_TIMEOUT.unschedulable : STUCK_POD_TIMEOUT.other;
}

/** Why a pod does not start. `refusal` is an Event's message on why it could not be created, or its volumes mounted. */
export function startProblemOf(pod: Pod | undefined, refusal?: string): StartProblem | undefined {
  // Each attempt names a new pod, which would make the condition change every time.
  if (!pod)
    return refusal
      ? startProblem("JobRejected", "The pod was refused", refusal.replace(/^.*? is forbidden: /, ""))
      : undefined;
  const { initContainerStatuses = [], containerStatuses = [], conditions = [] } = pod.status ?? {};
  for (const { state, image } of [...initContainerStatuses, ...containerStatuses]) {
    const reason = WAITING[state?.waiting?.reason ?? ""];
    if (reason)
      return startProblem(
        reason,
        `The container of ${image} cannot start`,
        state?.waiting?.message?.replace(PULL_NOISE, ""),
      );
  }
  const unplaced = conditions.find(({ type, reason }) => type === "PodScheduled" && reason === "Unschedulable");
  if (unplaced)
    return { ...startProblem("JobRejected", "The pod cannot be scheduled", unplaced.message), unschedulable: true };
  return refusal ? startProblem("JobRejected", "A volume cannot be mounted", refusal) : undefined;
}

const BY_ERROR = {
  step: "failed",
  "image-layout": "failed",
  interrupted: "interrupted",
  blocked: "blocked",
  "plan-changed": "plan_changed",
} as const;

function classify(
  report: RunResult | undefined,
  { job, pod }: RunEvidence,
): Pick<RunOutcome, "result" | "summary" | "cause"> {
  if (report && !report.error) return { result: "succeeded" };
  const ended = sourceStatus(pod)?.state?.terminated;
  if (job && jobEnd(job)?.reason === "DeadlineExceeded") {
    return {
      result: "deadline",
      summary: "The Job ran out of time. Raise jobs.activeDeadlineSeconds if it needs longer.",
    };
  }
  if (ended?.reason === "OOMKilled") {
    return {
      result: "failed",
      summary: "The container ran out of memory (OOMKilled). Raise jobs.resources.limits.memory.",
    };
  }
  if (ended?.reason === START_ERROR)
    return { result: "failed", summary: truncate(printable(`The container could not start: ${ended.message}`), 400) };
  const disrupted = pod?.status?.conditions?.some(
    ({ type, status }) => type === "DisruptionTarget" && status === "True",
  );
  // The kubelet evicts a pod for its own use of disk without marking it disrupted, and would do so on every retry.
  if (pod?.status?.reason === "Evicted" && !disrupted) {
    return { result: "failed", summary: truncate(printable(`The pod was evicted: ${pod.status.message}`), 400) };
  }
  if (report?.error) {
    const { kind, summary } = report.error;
    return { result: BY_ERROR[kind], summary, cause: kind === "image-layout" ? "ImageInvalid" : undefined };
  }
  if (!job || job.metadata.deletionTimestamp || pod?.metadata.deletionTimestamp || disrupted) {
    return { result: "interrupted", summary: "The Job or its pod was removed before it left a result." };
  }
  if (!pod) return { result: "failed", summary: "The Job's pod is gone and left no result." };
  const how = ended
    ? `exit code ${ended.exitCode}, ${ended.reason}`
    : (pod.status?.message ?? "the runner did not start");
  return { result: "failed", summary: `The pod ended without a result (${truncate(printable(how), 300)}).` };
}

function unrecordedBy(
  { job }: Pick<Run, "job">,
  report: RunResult | undefined,
  began: boolean,
  { progress }: RunEvidence["note"],
): RunOutcome["unrecorded"] {
  if (report) return report.unsaved && report.unrecorded?.length !== 0 ? (report.unrecorded ?? []) : undefined;
  if (!began) return undefined;
  // A runner writes its progress when it takes the lock, so that of an earlier Job shows that this one never did.
  if (progress) return progress.job === job && progress.creating ? progress.unrecorded : undefined;
  return [];
}

/** A kubelet that has stopped a pod brings its deletionTimestamp forward to that moment, and the pod goes only later. */
const REMOVAL_TIME = 60_000;

/** What is wrong with a run that has not ended. */
export function runProblemOf(
  run: Run,
  job: Job | undefined,
  pod: Pod | undefined,
  { progress }: RunEvidence["note"],
): RunProblem | undefined {
  const late = job?.status?.conditions?.some(({ reason }) => reason === "DeadlineExceeded");
  const { name, deletionTimestamp } = pod?.metadata ?? {};
  if (deletionTimestamp) {
    const node = pod?.spec?.nodeName;
    const message = `The ${run.op} Job ${run.job} ${late ? "is past its deadline" : "is being stopped"}, and its pod ${name} on the node ${node} is terminating. If that node no longer answers, make sure that it is off, and then delete the Job and the pod by force.`;
    return { reason: "JobTerminating", message, due: Date.parse(deletionTimestamp) + REMOVAL_TIME };
  }
  const problem = progress?.job === run.job && progress.problem;
  return problem
    ? {
        reason: "StateNotStored",
        message: `The ${run.op} Job ${run.job} cannot store its state, and keeps trying: ${problem}`,
      }
    : undefined;
}

/** A runner handles SIGTERM before it takes the lock, so one that was ended by that signal had done nothing. */
const ENDED_BY_SIGTERM = 143;

/** A missing result never reads as success. */
export function outcomeOf(run: Pick<Run, "job" | "image">, evidence: RunEvidence): RunOutcome {
  const { job, pod, note, leased } = evidence;
  const status = sourceStatus(pod);
  const report = decodeResult(status?.state?.terminated?.message, run.job) ?? decodeResult(note.result, run.job);
  const started = containerStartTime(pod);
  const since = (time?: string): number | undefined =>
    time && job?.metadata.creationTimestamp
      ? Math.max(0, Date.parse(time) - Date.parse(job.metadata.creationTimestamp)) / 1000
      : undefined;
  const ran = started !== undefined && status?.state?.terminated?.exitCode !== ENDED_BY_SIGTERM;
  const began = report?.began ?? (ran || note.job === run.job || !leased);
  return {
    ...classify(report, evidence),
    began,
    report,
    unrecorded: unrecordedBy(run, report, began, note),
    digest: digestOf(run.image, status?.imageID),
    queued: since(started),
    took: since(job && jobEnd(job)?.lastTransitionTime),
  };
}
