import { finalizerOf } from "../api/keys.ts";
import { type Identity, identities } from "../api/kinds.ts";
import type { Condition } from "../catalog/conditions.ts";
import { newCondition } from "../catalog/conditions.ts";
import { newEvent } from "../catalog/events.ts";
import { fingerprint, jsonEqual } from "../encoding/json.ts";
import { inTurns } from "../io/turns.ts";
import { type Secret, secrets } from "../kube/builtin.ts";
import { hasCode, messageOf } from "../kube/errors.ts";
import { identityOnly, keyOf } from "../kube/resource.ts";
import { findObject, identityUses, workKeyOf } from "../observe/caches.ts";
import { isIdentityUsed } from "../observe/shard.ts";
import { POLL_INTERVAL } from "../workspace/decide/decision.ts";
import { allowsNamespace, credentialsIncomplete } from "../workspace/decide/identity.ts";
import { labelValue, mirrorName } from "../workspace/resources/names.ts";
import { conditionOf, withTransitionTimes } from "../workspace/status/conditions.ts";
import type { Manager } from "./manager.ts";
import { type MirrorUser, syncMirror } from "./mirror.ts";

const REFRESH = 60_000;
const FINALIZER = finalizerOf(identities.kind);

function readyConditionOf(identity: Identity, source: Secret | undefined): Condition {
  const ref = identity.spec?.secretRef;
  if (!ref) return newCondition("Ready", "SecretFound", "The identity has no Secret; Jobs rely on workload identity.");
  if (!source)
    return newCondition(
      "Ready",
      "SecretNotFound",
      `The Secret ${keyOf(ref)} does not exist. Create it, or fix secretRef.`,
    );
  const incomplete = credentialsIncomplete(identity, source);
  return incomplete
    ? newCondition("Ready", "CredentialsIncomplete", incomplete.message)
    : newCondition("Ready", "SecretFound", "The Secret exists.");
}

/** Keeps each identity's mirrors, finalizer and status. Its keys are identity names as they stand in a label. */
export class IdentityController {
  /** Who last used each mirror, to tell when it goes. */
  private readonly lastUsers = new Map<string, Map<string, MirrorUser>>();
  /** By identity and namespace: until when a mirror is taken to have a user outside this shard. */
  private readonly usedElsewhereUntil = new Map<string, number>();
  /** By identity: the versions of each mirror and its source that were found to agree. */
  private readonly synced = new Map<string, Set<string>>();

  constructor(private readonly manager: Manager) {}

  async reconcile(key: string): Promise<number | undefined> {
    const { kube, caches } = this.manager;
    const [identity] = caches.identities.by("label", key);
    const users = await this.usersOf(key);
    const ref = identity?.spec?.secretRef;
    const source = ref && (await kube.get(secrets, ref));
    const namespaces = await this.keepMirrors(key, identity, source, users);
    if (users.size > 0) this.lastUsers.set(key, users);
    else this.lastUsers.delete(key);
    if (!identity) return undefined;
    const ready = readyConditionOf(identity, source);
    try {
      await this.keepIdentity(identity, ready, namespaces, users.size > 0);
    } catch (error) {
      // The write that won, or the deletion, brings us back here.
      if (!hasCode(error, 404, 409)) throw error;
    }
    return ready.status === "True" ? REFRESH : POLL_INTERVAL;
  }

  /** An object that names the identity, or one that has it on record from a cluster now gone. */
  private userIn(namespace: string, key: string): MirrorUser | undefined {
    const { caches } = this.manager;
    const group = `${namespace}/${key}`;
    for (const { adapter, objects } of caches.kinds)
      for (const object of objects.by("identity", group)) return { adapter, object };
    return caches.ownSecrets
      .by("identity", group)
      .map((secret) => findObject(caches, workKeyOf(secret) ?? ""))
      .find(Boolean);
  }

  /** One user per namespace. */
  private async usersOf(key: string): Promise<Map<string, MirrorUser>> {
    const users = new Map<string, MirrorUser>();
    for await (const [namespace] of inTurns(identityUses(this.manager.caches, "*", key))) {
      const user = this.userIn(namespace, key);
      if (user) users.set(namespace, { ...user, object: identityOnly(user.object) });
    }
    return users;
  }

  /** Returns the namespaces that have a mirror afterwards. */
  private async keepMirrors(
    key: string,
    identity: Identity | undefined,
    source: Secret | undefined,
    users: Map<string, MirrorUser>,
  ): Promise<string[]> {
    const { kube, caches } = this.manager;
    const allowed = (name = ""): boolean => {
      const namespace = caches.namespaces.get({ name });
      return Boolean(identity?.spec?.secretRef && namespace && allowsNamespace(identity, namespace.metadata));
    };
    const kept = new Set<string>();
    for await (const namespace of inTurns(users.keys())) if (allowed(namespace)) kept.add(namespace);
    for (const namespace of users.keys()) this.usedElsewhereUntil.delete(`${key}/${namespace}`);
    for await (const { metadata } of inTurns(caches.sharedSecrets.by("mirror", key))) {
      const { namespace = "" } = metadata;
      // A user may have come since they were counted, and have made this mirror for its Job.
      const isUsed = (): unknown => this.userIn(namespace, key) ?? this.isUsedElsewhere(key, namespace);
      if (!users.has(namespace) && allowed(namespace) && (await isUsed())) kept.add(namespace);
      if (kept.has(namespace) || !(await kube.delete(secrets, metadata))) continue;
      const user = users.get(namespace) ?? this.lastUsers.get(key)?.get(namespace);
      const event = newEvent("MirrorRemoved", `Deleted the Secret ${metadata.name}.`);
      if (user) this.manager.report(user.adapter.resource, user.object, event);
    }
    if (identity && source) await this.syncMirrors(identity.metadata.name, source, users, kept);
    else this.synced.delete(key);
    const mirrors = await Array.fromAsync(
      inTurns(caches.sharedSecrets.by("mirror", key)),
      ({ metadata }) => metadata.namespace ?? "",
    );
    return mirrors.filter((name) => kept.has(name));
  }

  /** A mirror is read only if it or its source has changed since it was last found to be current. */
  private async syncMirrors(
    name: string,
    source: Secret,
    users: Map<string, MirrorUser>,
    kept: Set<string>,
  ): Promise<void> {
    const { caches, log } = this.manager;
    const [before, after] = [this.synced.get(labelValue(name)), new Set<string>()];
    for await (const [namespace, user] of inTurns(users)) {
      if (!kept.has(namespace)) continue;
      const cached = caches.sharedSecrets.get({ namespace, name: mirrorName(name) });
      const versions = fingerprint([cached && identityOnly(cached), identityOnly(source)]);
      try {
        if (!before?.has(versions)) await syncMirror(this.manager, name, source, user);
        if (cached) after.add(versions);
      } catch (error) {
        // One namespace's trouble is not the others'. It shows on the object that next starts a Job there.
        const fields = { identity: name, namespace };
        if (!hasCode(error, 409)) log.warn(`The credentials were not copied: ${messageOf(error)}`, fields);
      }
    }
    this.synced.set(labelValue(name), after);
  }

  /** The shard that loses the last user finds that out at once, so the others need to ask only rarely. */
  private async isUsedElsewhere(key: string, namespace: string): Promise<boolean> {
    const { caches, scope, now } = this.manager;
    const id = `${key}/${namespace}`;
    if (!caches.shard) return false;
    if (now() < (this.usedElsewhereUntil.get(id) ?? 0)) return true;
    this.usedElsewhereUntil.delete(id);
    const used = await isIdentityUsed(this.manager, key, namespace);
    if (used) this.usedElsewhereUntil.set(id, now() + scope.syncPeriod);
    return used;
  }

  private async keepIdentity(identity: Identity, ready: Condition, mirrored: string[], used: boolean): Promise<void> {
    const { kube, caches, scope } = this.manager;
    // A manager that sees one namespace leaves the others' entries to their managers.
    const elsewhere = (identity.status?.namespaces ?? []).filter((name) => scope.namespace && name !== scope.namespace);
    const namespaces = [...mirrored, ...elsewhere].sort();
    const status = {
      conditions: withTransitionTimes([ready], identity, this.manager.now()),
      namespaces: namespaces.length > 0 ? namespaces : undefined,
    };
    let current = identity;
    if (!jsonEqual(status, identity.status)) {
      current = caches.identities.put(await kube.replaceStatus(identities, identity, status));
      const event = newEvent(ready.status === "True" ? "IdentitySecretFound" : "IdentitySecretNotFound", ready.message);
      if (conditionOf(identity.status, "Ready")?.reason !== ready.reason)
        this.manager.report(identities, identity, event);
    }
    const { finalizers = [], deletionTimestamp, resourceVersion } = current.metadata;
    const held = used || elsewhere.length > 0;
    // Which of several managers has a user without a mirror cannot be known, so each removes the finalizer only from a deleted identity.
    const shared = scope.namespace || caches.shard;
    if (held === finalizers.includes(FINALIZER) || (held ? deletionTimestamp : shared && !deletionTimestamp)) return;
    const key = labelValue(identity.metadata.name);
    if (!held && caches.shard && (await isIdentityUsed(this.manager, key, scope.namespace))) return;
    const next = held ? [...finalizers, FINALIZER] : finalizers.filter((finalizer) => finalizer !== FINALIZER);
    caches.identities.put(
      await kube.patch(identities, current.metadata, { metadata: { resourceVersion, finalizers: next } }),
    );
  }
}
