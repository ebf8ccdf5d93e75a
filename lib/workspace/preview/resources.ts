import { ANNOTATION, LABEL } from "../../api/keys.ts";
import type { Preview } from "../../api/schemas/preview.ts";
import { previews } from "../../api/schemas/preview.ts";
import { sha256 } from "../../encoding/json.ts";
import type { Job, Secret } from "../../kube/builtin.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import type { Start } from "../decide/decision.ts";
import { ownState } from "../decide/state.ts";
import type { RenderedInputs } from "../inputs/render.ts";
import type { Run } from "../record/format.ts";
import { controllerReference, jobSecret, runnerJob } from "../resources/job.ts";
import { planName, shardLabels } from "../resources/names.ts";
import { POD_PATHS } from "../resources/pod-paths.ts";
import type { JobRbac } from "../resources/runner-rbac.ts";
import { jobRbac, runnerSecretNames } from "../resources/runner-rbac.ts";
import type { RunRoots } from "../run/files.ts";
import { runFiles } from "../run/files.ts";
import type { RunRequest } from "../run/request.ts";
import { REQUEST_FILE } from "../run/request.ts";
import { describeRun, requestFor } from "../run/start.ts";
import type { Snapshot } from "../snapshot.ts";

const PREVIEW_GRACE_SECONDS = 60;

export const previewJobName = (runId: string): string => `captf-preview-${sha256(runId).slice(0, 16)}`;
export const previewResultName = (job: string): string => `${job}-result`;
export const previewCredentialsName = (job: string): string => `${job}-credentials`;

/** It has none of the target's labels, so nothing takes the Job for one of the target's runs. */
export function previewMeta({ metadata }: Preview, name: string, shard?: string): ObjectMeta {
  return {
    namespace: metadata.namespace,
    name,
    labels: { [LABEL.managed]: "true", [LABEL.ownerKind]: previews.kind, [LABEL.op]: "plan", ...shardLabels(shard) },
    annotations: { [ANNOTATION.preview]: metadata.name },
    ownerReferences: controllerReference(previews, metadata),
  };
}

/** The preview's own account may read the target's state and write its own result, and nothing else. */
export function previewRbac(preview: Preview, job: string, { ref, effective }: Snapshot): JobRbac {
  const rule = (resourceNames: string[], verb: string) => ({
    apiGroups: [""],
    resources: ["secrets"],
    resourceNames,
    verbs: [verb],
  });
  const state = runnerSecretNames(ref).filter((name) => name !== planName(ref));
  const { serviceAccountAnnotations } = effective.jobs;
  const rules = [rule(state, "get"), rule([previewResultName(job)], "patch")];
  return jobRbac(previewMeta(preview, job, ref.shard), rules, { serviceAccountAnnotations });
}

/** What the manager has read or created for a preview's Job. */
export interface PreviewMaterials extends RunRoots {
  /** The ServiceAccount that the pod runs as. */
  account: string;
  /** The token of the preview's own ServiceAccount, and the API server's CA. */
  apiAccess: { token: string; "ca.crt": string };
  hasCredentials: boolean;
  /** For an object that has no key of its own yet. */
  planKey: string;
}

export interface PreviewRun {
  start: Start;
  run: Run;
}

/** The run that the target would start to plan these inputs, under the preview's name. */
export function previewRun(snapshot: Snapshot, inputs: RenderedInputs, job: string): PreviewRun {
  const start: Start = { do: "start", reason: "InputsChanged", op: "plan", inputs };
  return { start, run: { ...describeRun(snapshot, start, job), job } };
}

/**
 * A cloud knows a workload identity by the name of its ServiceAccount, so the pod runs as the target's. That account
 * can write the state, so for the API server the pod gets a token of the preview's own account instead.
 */
export function previewJob(
  preview: Preview,
  snapshot: Snapshot,
  { start, run }: PreviewRun,
  materials: PreviewMaterials,
): { secret: Secret; job: Job } {
  const { record, object, effective, settings, exportedOutputs = [] } = snapshot;
  const keys = { lineage: ownState(snapshot)?.lineage, planKey: record.planKey ?? materials.planKey };
  const request: RunRequest = {
    ...requestFor(snapshot, start, run, { ...record, ...keys }, ""),
    forceUnlock: undefined,
    graceSeconds: PREVIEW_GRACE_SECONDS,
    events: false,
    preview: { secret: previewResultName(run.job), outputs: exportedOutputs },
  };
  const metadata = previewMeta(preview, run.job, snapshot.ref.shard);
  const files = { ...runFiles(start, materials), ...materials.apiAccess, [REQUEST_FILE]: JSON.stringify(request) };
  return {
    secret: { ...jobSecret(metadata, files), immutable: true },
    job: runnerJob({
      metadata,
      image: run.image,
      imagePullPolicy: object.spec.source.imagePullPolicy,
      settings,
      jobs: { ...effective.jobs, serviceAccountName: materials.account },
      withoutToken: true,
      mirror: materials.hasCredentials ? previewCredentialsName(run.job) : undefined,
      graceSeconds: PREVIEW_GRACE_SECONDS,
      workingDir: POD_PATHS.work,
    }),
  };
}
