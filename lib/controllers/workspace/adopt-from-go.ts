import { ANNOTATION, LABEL } from "../../api/keys.ts";
import { newEvent } from "../../catalog/events.ts";
import type { AdaptedObject, KindAdapter } from "../../kinds/adapter.ts";
import type { Job } from "../../kube/builtin.ts";
import { jobs, leases, pods, secrets } from "../../kube/builtin.ts";
import { ignoring } from "../../kube/errors.ts";
import type { ObjectMeta, Resource } from "../../kube/resource.ts";
import { keyOf } from "../../kube/resource.ts";
import { hasGoInputs, informerOf, workKey } from "../../observe/caches.ts";
import { observeUnrecorded } from "../../observe/index.ts";
import { invalidateStored } from "../../observe/observer.ts";
import { takeBackup } from "../../state/backup.ts";
import { holderOf, holderPod, readLock } from "../../state/lock.ts";
import { MOVE_LABELS, readChain, removeSecret, withoutProtection } from "../../state/parts.ts";
import { decodeChain, readState } from "../../state/read.ts";
import { readRecord, writeRecord } from "../../state/records.ts";
import { POLL_INTERVAL } from "../../workspace/decide/decision.ts";
import type { GoInputs, GoObject } from "../../workspace/record/from-go.ts";
import {
  GO_INPUTS,
  goAnnotation,
  goCopyName,
  goInputsNames,
  goSelector,
  isGoResourceOf,
  recordFromGo,
  withoutGoOwner,
} from "../../workspace/record/from-go.ts";
import type { WorkspaceRef } from "../../workspace/resources/names.ts";
import { inputsName, ownedMeta, runLeaseName, workspaceRef } from "../../workspace/resources/names.ts";
import { jobEnd, podEnded } from "../../workspace/run/outcome.ts";
import type { Manager } from "../manager.ts";

/** On a copy of one of the Go provider's Secrets: the name that it had. */
const ORIGINAL_NAME = "captf.io/original-name";

async function readGoInputs({ kube }: Manager, ref: WorkspaceRef): Promise<GoInputs> {
  const found: GoInputs = {};
  for (const which of GO_INPUTS)
    for (const name of goInputsNames(ref, which)) {
      const secret = await kube.get(secrets, { namespace: ref.namespace, name });
      if (secret && isGoResourceOf(ref, secret.metadata)) found[which] = secret;
    }
  return found;
}

async function listGo<T>(
  { kube }: Manager,
  resource: Resource<T>,
  ref: WorkspaceRef,
  metadataOnly = false,
): Promise<T[]> {
  const labelSelector = `${goSelector(ref)},!tfstate`;
  return (await kube.list(resource, { namespace: ref.namespace, labelSelector, metadataOnly })).items;
}

/** Its Jobs outlive its manager. Undefined while one of them may still write the state. */
async function readEndedRuns(
  manager: Manager,
  ref: WorkspaceRef,
): Promise<{ ended: Job[]; diedLocked?: string } | undefined> {
  const { kube } = manager;
  const ended = await listGo(manager, jobs, ref);
  if (!ended.every(jobEnd) || !(await listGo(manager, pods, ref)).every(podEnded)) return undefined;
  const holder = holderOf(await readLock(kube, ref));
  const name = holder && holderPod(holder);
  // A workstation's lock shows in the object's status, as it does for any state.
  if (!name || !/^captf-[a-z0-9.-]+$/.test(name)) return { ended };
  const pod = await kube.get(pods, { namespace: ref.namespace, name });
  return pod && !podEnded(pod) ? undefined : { ended, diedLocked: name.replace(/-[a-z0-9]{5}$/, "") };
}

async function keepCopies({ kube }: Manager, ref: WorkspaceRef, inputs: GoInputs): Promise<void> {
  for (const which of GO_INPUTS) {
    const { metadata, data } = inputs[which] ?? {};
    if (!metadata) continue;
    const { [ANNOTATION.lastApplied]: _, ...kept } = metadata.annotations ?? {};
    const extra = { labels: MOVE_LABELS, annotations: { ...kept, [ORIGINAL_NAME]: metadata.name } };
    await kube.apply(secrets, { metadata: ownedMeta(ref, goCopyName(ref, which), extra), type: "Opaque", data });
  }
}

/** Each that reads becomes a backup of ours. The originals stay, and are collected with the object. */
async function adoptBackups(manager: Manager, ref: WorkspaceRef, originals: ObjectMeta[]): Promise<void> {
  const { kube, caches } = manager;
  const adopted = new Set<string>();
  for (const { name, creationTimestamp = "" } of originals.filter((meta) => !/-part-\d+$/.test(meta.name))) {
    const content = await decodeChain(await readChain(kube, ref.namespace, name));
    if (content.is !== "read") continue;
    for (const metadata of await takeBackup(kube, ref, content, undefined, Date.parse(creationTimestamp))) {
      adopted.add(metadata.name);
      caches.ownSecrets.put({ metadata });
    }
  }
  for (const meta of originals) {
    const ownerReferences = adopted.has(meta.name) ? withoutGoOwner(ref, meta) : undefined;
    // Nothing here would ever remove the finalizer from a backup.
    await kube
      .patch(secrets, meta, { metadata: { ownerReferences, finalizers: withoutProtection(meta) } })
      .catch(ignoring(404));
  }
}

/** The Jobs stay for their logs. A Lease would close the cluster's gate, or be in the way of ours. */
async function deleteRunResources(
  manager: Manager,
  ref: WorkspaceRef,
  ended: Job[],
  owned: ObjectMeta[],
): Promise<void> {
  const { kube } = manager;
  const { namespace } = ref;
  const ofRuns = owned.map(({ name }) => name).filter((name) => name.startsWith("captf-run-"));
  for (const name of new Set([...ofRuns, ...ended.map(({ metadata }) => `captf-run-${metadata.name}`)]))
    await kube.delete(secrets, { namespace, name });
  const namesake = await kube.get(leases, { namespace, name: runLeaseName(ref) });
  for (const { metadata } of [...(await listGo(manager, leases, ref)), ...(namesake ? [namesake] : [])])
    if (!metadata.labels?.[LABEL.suffix]) await kube.delete(leases, metadata, { preconditions: { uid: metadata.uid } });
}

/** Takes the place of the attempt in one write, where the two have the same name. */
async function storeRecord(manager: Manager, ref: WorkspaceRef, adapter: KindAdapter, found: GoObject): Promise<void> {
  const { kube } = manager;
  const { attempt, applied, state, workspace } = found;
  const key = { namespace: ref.namespace, name: inputsName(ref) };
  const replaced = attempt?.metadata.name === key.name ? attempt.metadata : undefined;
  const retainer = (attempt ?? applied)?.metadata.labels?.[LABEL.retainedFrom];
  if (replaced || !(await readRecord(kube, ref)).metadata) {
    const outputs = state.is === "read" ? state.outputs : {};
    const update = recordFromGo(adapter, found, (values) => adapter.memoryOfApply?.(workspace.object, values, outputs));
    const patch = { metadata: { resourceVersion: replaced?.resourceVersion, ownerReferences: null } };
    const metadata = replaced && (await kube.patch(secrets, key, patch)).metadata;
    await writeRecord(kube, ref, { metadata }, update);
  }
  const annotations = Object.fromEntries(
    Object.keys(replaced?.annotations ?? {})
      .filter((name) => name.startsWith("captf.io/"))
      .map((name) => [name, null]),
  );
  const metadata = {
    annotations: { ...annotations, [ANNOTATION.ownerName]: ref.name },
    ...(retainer && { labels: { [LABEL.retainedFrom]: retainer }, finalizers: null }),
  };
  manager.caches.ownSecrets.put(await kube.patch(secrets, key, { metadata }));
}

/**
 * Turns what the Go provider stored for an object into a record, before anything else is decided. Each step can be
 * repeated, and its Secrets of inputs go last. Undefined if there is nothing to adopt.
 */
export async function adoptFromGo(
  manager: Manager,
  { adapter, object }: AdaptedObject,
): Promise<"again" | { until?: number } | undefined> {
  const { kube, caches, log } = manager;
  if (!hasGoInputs(caches, workspaceRef(adapter, object.metadata))) return undefined;
  const workspace = await observeUnrecorded(manager, { adapter, object });
  const { ref } = workspace;
  // A move may be copying the Secrets, or someone may yet go back.
  if (workspace.paused) return {};
  const runs = await readEndedRuns(manager, ref);
  if (!runs) {
    log.info("Waiting for a Job of the Go provider to end", { object: `${ref.kind}/${keyOf(ref)}` });
    return { until: manager.now() + POLL_INTERVAL };
  }
  const inputs = await readGoInputs(manager, ref);
  const originals = [inputs.attempt, inputs.applied].filter((secret) => secret !== undefined);
  if (originals.length === 0) return undefined;

  const { content: state, parts, strays } = await readState(kube, ref);
  for (const { metadata } of [...parts, ...strays]) {
    const ownerReferences = withoutGoOwner(ref, metadata);
    if (ownerReferences)
      caches.stateSecrets.put(await kube.patch(secrets, metadata, { metadata: { ownerReferences } }));
  }
  await keepCopies(manager, ref, inputs);
  const owned = (await listGo(manager, secrets, ref, true)).map(({ metadata }) => metadata);
  await adoptBackups(
    manager,
    ref,
    owned.filter(({ name }) => name.startsWith("captf-state-backup-")),
  );
  await deleteRunResources(manager, ref, runs.ended, owned);

  // An identity of the Secret's name may be another account, in which a destroy would find nothing and succeed.
  const held = goAnnotation(originals[0], "identity-kind") === "Secret";
  if (held) {
    const patch = { metadata: { uid: object.metadata.uid, annotations: { [ANNOTATION.hold]: "" } } };
    informerOf(caches, adapter.resource).put(await kube.patch(adapter.resource, object.metadata, patch));
  }
  const completed = runs.ended.filter((job) => jobEnd(job)?.type === "Complete").map(({ metadata }) => metadata.name);
  await storeRecord(manager, ref, adapter, { ...inputs, workspace, state, completed, diedLocked: runs.diedLocked });
  for (const { metadata } of originals) if (metadata.name !== inputsName(ref)) await removeSecret(kube, metadata);
  invalidateStored(manager, workKey(ref));

  const copies = GO_INPUTS.filter((which) => inputs[which]).map((which) => goCopyName(ref, which));
  const advice = held
    ? ` Its identityRef named a Secret. Create a TerraformClusterIdentity of that name for it, and then remove the annotation ${ANNOTATION.hold}.`
    : "";
  const note = `Took over from the Go provider, whose inputs are kept in ${copies.join(" and ")}.${advice}`;
  manager.report(adapter.resource, object, newEvent("AdoptedFromGoProvider", note));
  return "again";
}
