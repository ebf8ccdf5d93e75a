import type { Situation } from "../../addons/core/decide.ts";
import { timeoutOf } from "../../addons/core/prepare.ts";
import type { Attempt } from "../../addons/core/record.ts";
import { type CommandRequest, type CommandResult, JOB_FILES, readCommandResult } from "../../addons/job-protocol.ts";
import { kubeconfigText } from "../../addons/kubeconfig.ts";
import { ADDON, ADDON_API, type Addon, addons } from "../../api/addons.ts";
import { LABEL } from "../../api/keys.ts";
import { jobs, type Meta, pods, rbacRoles, roleBindings, secrets, serviceAccounts } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import type { Target } from "../../kube/kubeconfig.ts";
import { runnerJob } from "../../workspace/resources/job.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import { jobEnd, obstacleOf, startedAt } from "../../workspace/run/outcome.ts";

/** Beyond the command's own timeout, for scheduling and pulling. */
const START_SECONDS = 300;
const GRACE_SECONDS = 60;

export type JobState =
  { is: "starting"; obstacle?: string } | { is: "running" } | { is: "gone" } | { is: "ended"; result: CommandResult };

export function commandJobName({ metadata }: Addon, action: Attempt["action"]): string {
  const stem = metadata.name.replaceAll(".", "-").slice(0, 28).replace(/-+$/, "");
  return `captf-addon-${stem}-${action}-${crypto.randomUUID().slice(0, 8)}`;
}

function metadataOf({ metadata: { namespace, name, uid = "" } }: Addon, job: string): Meta {
  const owner = { apiVersion: ADDON_API, kind: addons.kind, name, uid, controller: true, blockOwnerDeletion: false };
  return { namespace, name: job, labels: { [ADDON.label]: labelValue(name) }, ownerReferences: [owner] };
}

/** The Job's account may write its own Secret, and can do nothing else in the management cluster. */
export async function startJob(
  kube: Kube,
  { addon, images }: Situation,
  { action, job: name }: Attempt & { job: string },
  { target, runnerImage }: { target: Target; runnerImage: string },
): Promise<void> {
  const { spec } = addon;
  const metadata = metadataOf(addon, name);
  const secret = { namespace: metadata.namespace, name };
  const command = (action === "apply" ? spec.applyCmd : spec.deleteCmd) ?? { args: [] };
  const request: CommandRequest = { version: 1, secret, action, command, images, timeout: timeoutOf(spec) };
  const stringData = { [JOB_FILES.request]: JSON.stringify(request), [JOB_FILES.kubeconfig]: kubeconfigText(target) };
  const rules = [{ apiGroups: [""], resources: ["secrets"], resourceNames: [name], verbs: ["patch"] }];
  await kube.create(secrets, { metadata, stringData });
  await kube.create(serviceAccounts, { metadata });
  await kube.create(rbacRoles, { metadata, rules });
  await kube.create(roleBindings, {
    metadata,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
    subjects: [{ kind: "ServiceAccount", ...secret }],
  });
  const policy = {
    ...spec.jobs,
    serviceAccountName: name,
    activeDeadlineSeconds: Math.ceil(request.timeout / 1000) + START_SECONDS,
  };
  await kube.create(
    jobs,
    runnerJob({
      metadata,
      image: spec.commandImage ?? "",
      runnerImage,
      jobs: policy,
      flags: ["--addon"],
      graceSeconds: GRACE_SECONDS,
    }),
  );
}

export async function lookAtJob(kube: Kube, namespace: string, name: string): Promise<JobState> {
  // The Job first: once that has ended, a result that is not there will never come.
  const job = await kube.get(jobs, { namespace, name });
  const result = (await kube.get(secrets, { namespace, name }))?.data?.[JOB_FILES.result];
  if (result) return { is: "ended", result: readCommandResult(result) };
  if (!job) return { is: "gone" };
  const [pod] = (await kube.list(pods, { namespace, labelSelector: `${LABEL.jobName}=${name}` })).items;
  const end = jobEnd(job);
  const cause = pod?.status?.containerStatuses?.[0]?.state?.terminated?.reason ?? end?.reason;
  if (end) return { is: "ended", result: { error: `the Job ${name} ended without a result (${cause})` } };
  return startedAt(pod) ? { is: "running" } : { is: "starting", obstacle: obstacleOf(pod)?.message };
}

/** The Job itself stays for its log, until the next one. */
export async function removeGear(kube: Kube, namespace: string, name: string): Promise<void> {
  for (const resource of [secrets, roleBindings, rbacRoles, serviceAccounts])
    await kube.delete(resource, { namespace, name });
}
