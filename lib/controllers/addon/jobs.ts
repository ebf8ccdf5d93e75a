import { type CommandRequest, type CommandResult, JOB_FILES, readCommandResult } from "../../addons/job-protocol.ts";
import type { AddonSnapshot } from "../../addons/model/decide.ts";
import { addonTimeout } from "../../addons/model/prepare.ts";
import type { AddonAttempt } from "../../addons/model/record.ts";
import type { ReadyCommand } from "../../addons/model/substitute.ts";
import { ADDON, type Addon, type AddonCommand, type ApplySpec, addons } from "../../api/addons.ts";
import type { Operation } from "../../api/contract.ts";
import { LABEL } from "../../api/keys.ts";
import { kubeconfigText } from "../../kinds/kubeconfig.ts";
import { type Job, type Secret, secrets } from "../../kube/builtin.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { UNTRACKED } from "../../observe/dependencies.ts";
import { observeJob } from "../../observe/jobs.ts";
import { controllerReference, jobSecret, runnerJob } from "../../workspace/resources/job.ts";
import { labelValue, shardLabels } from "../../workspace/resources/names.ts";
import { type JobRbac, jobRbac } from "../../workspace/resources/runner-rbac.ts";
import { jobEnd } from "../../workspace/run/outcome.ts";
import type { StartProblem } from "../../workspace/snapshot.ts";
import type { Manager } from "../manager.ts";

/** Beyond the command's own timeout, for scheduling and pulling. */
const START_SECONDS = 300;
const COMMAND_GRACE_SECONDS = 60;

/** It is `gone` if it has no Job, or if that can never start. */
export type CommandState =
  { is: "pending"; problem?: StartProblem } | { is: "gone" } | { is: "ended"; result: CommandResult };

export const commandOf = (spec: ApplySpec, action: AddonAttempt["action"]): AddonCommand | undefined =>
  action === "apply" ? spec.applyCmd : spec.deleteCmd;

export const commandOperation = (action: AddonAttempt["action"]): Operation =>
  action === "apply" ? "apply" : "destroy";

export function commandJobName({ metadata }: Addon, action: AddonAttempt["action"]): string {
  const stem = metadata.name.replaceAll(".", "-").slice(0, 28).replace(/-+$/, "");
  return `captf-addon-${stem}-${action}-${crypto.randomUUID().slice(0, 8)}`;
}

export interface CommandResources {
  secret: Secret;
  rbac: JobRbac;
  job: Job;
}

/** The Job's account may write its own Secret, and can do nothing else in the management cluster. */
export function commandResources(
  { settings, caches }: Manager,
  { addon, inputs: { images } }: AddonSnapshot,
  { action, job: name, command, secrets }: AddonAttempt & ReadyCommand & { job: string },
  target: ApiTarget,
): CommandResources {
  const { spec } = addon;
  const secret = { namespace: addon.metadata.namespace, name };
  const labels = {
    [ADDON.label]: labelValue(addon.metadata.name),
    [LABEL.managed]: "true",
    [LABEL.ownerKind]: addons.kind,
    [LABEL.op]: commandOperation(action),
    ...shardLabels(caches.shard?.name),
  };
  const metadata = { ...secret, labels, ownerReferences: controllerReference(addons, addon.metadata) };
  const request: CommandRequest = { version: 1, secret, action, command, secrets, images, timeout: addonTimeout(spec) };
  const files = { [JOB_FILES.request]: JSON.stringify(request), [JOB_FILES.kubeconfig]: kubeconfigText(target) };
  const activeDeadlineSeconds = Math.ceil(request.timeout / 1000) + START_SECONDS;
  return {
    secret: jobSecret(metadata, files),
    rbac: jobRbac(metadata, [{ apiGroups: [""], resources: ["secrets"], resourceNames: [name], verbs: ["patch"] }]),
    job: runnerJob({
      metadata,
      image: spec.commandImage ?? "",
      settings,
      jobs: { ...spec.jobs, serviceAccountName: name, activeDeadlineSeconds },
      flags: ["--addon"],
      graceSeconds: COMMAND_GRACE_SECONDS,
    }),
  };
}

export async function observeCommand(manager: Manager, key: ObjectKey): Promise<CommandState> {
  // The Job first: once that has ended, a result that is not there will never come.
  const observed = await observeJob(manager, key, UNTRACKED);
  const secret = await manager.kube.get(secrets, key);
  const result = secret?.data?.[JOB_FILES.result];
  if (result) return { is: "ended", result: readCommandResult(result) };
  if (observed.is === "starting" && !secret) return { is: "gone" };
  if (observed.is !== "ended")
    return { is: "pending", problem: observed.is === "starting" ? observed.problem : undefined };
  const { job, pod } = observed;
  if (!job) return { is: "gone" };
  const cause = pod?.status?.containerStatuses?.[0]?.state?.terminated?.reason ?? jobEnd(job)?.reason;
  return { is: "ended", result: { error: `the Job ${key.name} ended without a result (${cause})` } };
}

/** Keeps the command from starting, and ends its Job. Returns whether nothing of it runs any more. */
export async function stopCommand(manager: Manager, key: ObjectKey): Promise<boolean> {
  // The Secret first: a Job that another manager creates after that can never start.
  await deleteCommandResources(manager, key);
  await manager.jobs.cancel(key);
  return (await observeJob(manager, key, UNTRACKED)).is === "ended";
}

/** The Job itself stays for its log, until the next one. */
export async function deleteCommandResources({ kube, jobs }: Manager, key: ObjectKey): Promise<void> {
  await kube.delete(secrets, key);
  await jobs.deleteRbac(key);
}
