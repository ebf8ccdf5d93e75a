import type { Operation } from "../../api/contract.ts";
import { newEvent } from "../../catalog/events.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { type Job, jobs, type Secret, secrets } from "../../kube/builtin.ts";
import { ApiError, hasCode } from "../../kube/errors.ts";
import { informerOf, workKey } from "../../observe/caches.ts";
import { isOutdated } from "../../observe/index.ts";
import { runOf } from "../../observe/run.ts";
import { removeSecret } from "../../state/parts.ts";
import { auxiliaryEffects, type StoredEffects } from "../../workspace/auxiliary.ts";
import type { Start, Wait } from "../../workspace/decide/decision.ts";
import { planName } from "../../workspace/resources/names.ts";
import { formerOutputSecrets, holdsChosenOutputs } from "../../workspace/resources/output-secret.ts";
import type { OwnerPatch } from "../../workspace/workspace.ts";
import type { ManagerObservation } from "../manager.ts";
import { backUpState, pruneBackups } from "./backups.ts";
import { releaseRunLease, reserveGate } from "./lease.ts";
import { protectSecrets } from "./protect.ts";
import { emit, mayBeDeleted, patchObject, saveRecord } from "./writes.ts";

// Each of these returns whether it has written something that outdates the snapshot.

async function ensureLease(
  observation: ManagerObservation,
  decision: Wait | Start,
  reserveFor?: Operation,
): Promise<boolean> {
  const { lease, snapshot } = observation;
  if (snapshot.run) return false;
  const reserved = lease !== undefined && !runOf(lease);
  if (reserveFor && !reserved) await reserveGate(observation, reserveFor, lease);
  else if (lease && !reserveFor && !(reserved && decision.do === "start")) await releaseRunLease(observation, lease);
  else return false;
  return true;
}

async function ensureRecord(observation: ManagerObservation, { update, ownsState }: StoredEffects): Promise<boolean> {
  const { snapshot, stored } = observation;
  // Without a state, there is nothing worth a new Secret.
  if ((!stored.metadata && !ownsState) || snapshot.run?.is === "claimed" || jsonEqual(update.record, stored.record))
    return false;
  if (!(await mayBeDeleted(observation))) await saveRecord(observation, update);
  return true;
}

async function ensureSecrets(
  observation: ManagerObservation,
  { ownsState, backUp, prune }: StoredEffects,
): Promise<boolean> {
  const { manager, snapshot, state } = observation;
  if (!ownsState) return false;
  // The stock backend has deleted these parts, and would go on reading them while our finalizer keeps them.
  for (const meta of state.strays) if (meta.deletionTimestamp) await removeSecret(manager.kube, meta);
  if (snapshot.lock.is !== "foreign" && (await protectSecrets(observation))) return true;
  if (prune) await pruneBackups(observation, prune.kept, prune.newest);
  return backUp !== undefined && backUpState(observation, backUp);
}

async function writeOutputSecret(observation: ManagerObservation, secret: Secret): Promise<boolean> {
  const { kube, caches } = observation.manager;
  const { metadata } = secret;
  try {
    caches.ownSecrets.put(
      await (metadata.resourceVersion ? kube.update(secrets, secret) : kube.create(secrets, secret)),
    );
    return true;
  } catch (error) {
    // A quota or a webhook that refuses a Secret for other tools must not stop backups and runs. Its words may quote the data.
    if (!holdsChosenOutputs(metadata) || !(error instanceof ApiError) || !hasCode(error, 400, 403, 422)) throw error;
    const message = `The API server refused the Secret ${metadata.name} with the code ${error.code}. Check the namespace's quotas and admission rules, and that the Secret is not immutable.`;
    emit(observation, newEvent("ReconcileFailed", message));
    return false;
  }
}

async function patchOwner(observation: ManagerObservation, patch: OwnerPatch): Promise<true> {
  const { kube, caches } = observation.manager;
  const { resource, annotations, spec } = patch;
  const metadata = { resourceVersion: patch.metadata.resourceVersion, annotations };
  informerOf(caches, resource).put(await kube.patch(resource, patch.metadata, { metadata, spec }));
  emit(observation, ...patch.reports);
  return true;
}

async function deleteUnneeded(
  { manager: { kube }, snapshot, secrets: owned }: ManagerObservation,
  oldJobs: Job[],
): Promise<false> {
  const planText = owned.find(({ name }) => name === planName(snapshot.ref));
  if (planText && !snapshot.run && !snapshot.record.plan) await kube.delete(secrets, planText);
  for (const meta of formerOutputSecrets(snapshot, owned))
    await kube.delete(secrets, meta, { preconditions: { uid: meta.uid } });
  for (const { metadata } of oldJobs) await kube.delete(jobs, metadata);
  return false;
}

/** The writes that come before any new run, up to the first that outdates the snapshot. Returns whether there was one. */
export async function reconcileAuxiliary(observation: ManagerObservation, decision: Wait | Start): Promise<boolean> {
  const { manager, snapshot } = observation;
  const history = [...manager.caches.jobs.by("key", workKey(snapshot.ref))];
  const { reserveFor, patch, stored } = auxiliaryEffects(snapshot, decision, history);
  // Retained Secrets outlast their object. Taken back for one that only the cache still has, they would pass to the next.
  if (stored && snapshot.retainedFrom !== undefined && (await isOutdated(observation))) return true;
  if (await ensureLease(observation, decision, reserveFor)) return true;
  if (stored && (await ensureRecord(observation, stored))) return true;
  if (patch) return patchObject(observation, patch).then(() => true);
  if (!stored) return false;
  if (stored.outputSecret && (await writeOutputSecret(observation, stored.outputSecret))) return true;
  if (await ensureSecrets(observation, stored)) return true;
  return stored.ownerPatch ? patchOwner(observation, stored.ownerPatch) : deleteUnneeded(observation, stored.oldJobs);
}
