import { unpackJson } from "../../addons/job-protocol.ts";
import { identities } from "../../api/kinds.ts";
import type { Preview } from "../../api/schemas/preview.ts";
import { PREVIEW_TTL_SECONDS } from "../../api/schemas/preview.ts";
import { jsonEqual } from "../../encoding/json.ts";
import type { Secret } from "../../kube/builtin.ts";
import { configMaps, jobs, rbacRoles, secrets, serviceAccounts } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { requestToken } from "../../kube/token-request.ts";
import { readRoot } from "../../state/records.ts";
import { credentialsIncomplete, identitySecretMissing } from "../../workspace/decide/identity.ts";
import type { RootFiles } from "../../workspace/inputs/render.ts";
import type { PreviewFacts } from "../../workspace/preview/decide.ts";
import type { PreviewMaterials, PreviewRun } from "../../workspace/preview/resources.ts";
import {
  previewCredentialsName,
  previewJob,
  previewMeta,
  previewRbac,
  previewResultName,
} from "../../workspace/preview/resources.ts";
import type { PreviewResult } from "../../workspace/preview/result.ts";
import { PREVIEW_RESULT_KEY, previewResult } from "../../workspace/preview/result.ts";
import { DEFAULT_DEADLINE_SECONDS } from "../../workspace/resources/job.ts";
import { runnerName } from "../../workspace/resources/names.ts";
import { jobEnd } from "../../workspace/run/outcome.ts";
import type { Manager } from "../manager.ts";
import { ConditionError } from "../workspace/writes.ts";

/** The shortest lifetime that the API server gives a token. */
const MIN_TOKEN_SECONDS = 600;

/** The token is bound to the result's Secret, so it becomes invalid when that or the account is deleted. */
async function apiAccess(
  { kube }: Manager,
  account: ObjectKey,
  bound: Secret,
  seconds: number,
): Promise<PreviewMaterials["apiAccess"]> {
  const { name, uid } = bound.metadata;
  const spec = {
    expirationSeconds: MIN_TOKEN_SECONDS + seconds,
    boundObjectRef: { apiVersion: "v1", kind: "Secret", name, uid },
  };
  const token = await requestToken(kube, account, spec);
  const roots = await kube.get(configMaps, { namespace: account.namespace, name: "kube-root-ca.crt" });
  return { token, "ca.crt": roots?.data?.["ca.crt"] ?? "" };
}

/** The target's account, unless it has none yet or the proposal would give it other annotations. */
async function podAccount({ kube }: Manager, { current, proposed }: PreviewFacts, own: string): Promise<string> {
  const { serviceAccountName, serviceAccountAnnotations = {} } = proposed.effective.jobs;
  if (serviceAccountName) return serviceAccountName;
  const { namespace } = current.ref;
  const found = await kube.get(serviceAccounts, { namespace, name: runnerName(current.ref) });
  const fits = Object.entries(serviceAccountAnnotations).every(
    ([key, value]) => found?.metadata.annotations?.[key] === value,
  );
  const same = jsonEqual(serviceAccountAnnotations, current.effective.jobs.serviceAccountAnnotations ?? {});
  return found && fits && same ? found.metadata.name : own;
}

/** Returns whether the identity has a Secret. The namespace's copy would not do: it exists only while an object uses it. */
async function copyCredentials(manager: Manager, preview: Preview, job: string, name = ""): Promise<boolean> {
  const identity = await manager.kube.get(identities, { name });
  if (identity && !identity.spec?.secretRef) return false;
  const source = identity?.spec?.secretRef && (await manager.kube.get(secrets, identity.spec.secretRef));
  if (!identity || !source) throw new ConditionError(identitySecretMissing(name));
  const incomplete = credentialsIncomplete(identity, source);
  if (incomplete) throw new ConditionError(incomplete);
  const metadata = previewMeta(preview, previewCredentialsName(job), manager.caches.shard?.name);
  await manager.jobs.createSecret({ metadata, type: "Opaque", data: source.data });
  return true;
}

export async function startPreviewJob(
  manager: Manager,
  preview: Preview,
  facts: PreviewFacts,
  planned: PreviewRun,
  root: RootFiles,
): Promise<void> {
  const { kube } = manager;
  const { proposed } = facts;
  const { ref, record, effective } = proposed;
  const name = planned.run.job;
  await manager.jobs.ensureRbac(previewRbac(preview, name, proposed));
  const result = await manager.jobs.createSecret({
    metadata: previewMeta(preview, previewResultName(name), ref.shard),
    type: "Opaque",
  });
  const seconds = Math.min(effective.jobs.activeDeadlineSeconds ?? DEFAULT_DEADLINE_SECONDS, PREVIEW_TTL_SECONDS.max);
  const { secret, job } = previewJob(preview, proposed, planned, {
    root,
    former: record.inputs && (await readRoot(kube, ref, record.inputs)),
    account: await podAccount(manager, facts, name),
    apiAccess: await apiAccess(manager, { namespace: ref.namespace, name }, result, seconds),
    hasCredentials: await copyCredentials(manager, preview, name, effective.identity),
    planKey: crypto.getRandomValues(Buffer.alloc(32)).toString("hex"),
  });
  await manager.jobs.createSecret(secret);
  await manager.jobs.create(job);
}

export async function readPreviewResult(kube: Kube, { metadata, status }: Preview): Promise<PreviewResult | undefined> {
  const secret = await kube.get(secrets, { namespace: metadata.namespace, name: previewResultName(status?.job ?? "") });
  return unpackJson(previewResult, secret?.data?.[PREVIEW_RESULT_KEY] ?? "");
}

/** Keeps the Job for its log, and a result with new exports for later previews. Both are deleted with the preview. */
export async function cleanUpPreview(manager: Manager, { metadata, status }: Preview): Promise<void> {
  const { kube, caches } = manager;
  if (!status?.job) return;
  const key = { namespace: metadata.namespace, name: status.job };
  // Another manager may have started it, and be gone. The Role is made first and deleted last.
  const uncached =
    caches.shard && !caches.runnerRoles.get(key) && (await kube.get(rbacRoles, key, { metadataOnly: true }));
  const job = uncached ? await kube.get(jobs, key) : caches.jobs.get(key);
  if (job && !jobEnd(job) && !job.metadata.deletionTimestamp) await manager.jobs.cancel(key);
  const result = status.exports === "Changed" ? [] : [previewResultName(key.name)];
  for (const name of [key.name, previewCredentialsName(key.name), ...result])
    if (uncached || caches.ownSecrets.get({ ...key, name })) await kube.delete(secrets, { ...key, name });
  if (uncached || caches.runnerRoles.get(key)) await manager.jobs.deleteRbac(key);
}
