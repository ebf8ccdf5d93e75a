import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Each takes one safeguard out of the source as it is loaded, to show that the simulation can fail. */
const MUTATIONS = {
  "run-lease": [
    [
      "controllers/workspace/lease.ts",
      "const { kube, caches } = manager;",
      "return next; const { kube, caches } = manager;",
    ],
  ],
  "lineage-check": [
    ["workspace/decide/state.ts", "(knownLineage(facts) ?? state.lineage) === state.lineage", "true"],
    ["runner/locking.ts", "content.lineage !== request.lineage", "false"],
  ],
  "approval-check": [["workspace/plan/guard.ts", "hash === approved", "true"]],
  "preview-hash-check": [
    ["workspace/decide/apply.ts", "advanceApproval(snapshot)?.hash === hash", "advanceApproval(snapshot)"],
  ],
  "outcome-check": [["workspace/decide/requests.ts", "snapshot.record.outcomeUnknown !== undefined", "false"]],
  "kept-resources": [["runner/refresh.ts", "sync.keepEveryResource();", ""]],
  "rebuild-check": [["workspace/plan/changes.ts", "gone.has(placeOf(resource))", "false"]],
  "version-check": [["kinds/versions.ts", "isNewer(version, running, upgrading ? 3 : 2)", "false"]],
  "owner-check": [["workspace/resources/output-secret.ts", "!stored.owned ||", ""]],
  renewal: [["kinds/control-plane.ts", "lifetime / 2", "lifetime * 2"]],
  "denial-check": [["runner/apply.ts", "!deniesPlan(verdicts) &&", ""]],
  "policy-approval": [["runner/apply.ts", "&& !requiresApproval(verdicts)", ""]],
  "denial-memory": [["workspace/decide/apply.ts", "return denialWait(denied)", "{}"]],
  "live-policies": [["controllers/workspace/start.ts", "!(await policiesAreCurrent(observed))", "false"]],
  "window-check": [["workspace/decide/policy.ts", 'op === "apply" && mutable', "false"]],
  "drift-check": [["runner/apply.ts", "driftIn(whole, baselines)", "[]"]],
  "apply-note": [["controllers/workspace/store.ts", "(await announceApply(observation, use, job)) &&", ""]],
  "conditional-write": [
    ["store/client.ts", "Buffer.from(JSON.stringify(value)), etag)", "Buffer.from(JSON.stringify(value)))"],
  ],
  "store-owner-check": [
    [
      "controllers/workspace/store.ts",
      "use.store.connection.confirmOwner(use.ref, ownClaim(snapshot), firstApply)",
      "Promise.resolve(true)",
    ],
  ],
  tombstone: [["controllers/workspace/finalize.ts", "await leaveTombstone(observation, decision);", ""]],
  "deletion-check": [["workspace/decide/deletion.ts", "snapshot.store?.mayHaveState", "false"]],
  "takeover-memory": [
    ["controllers/workspace/store.ts", "!(await clusterWasTakenOver(manager, ref, claim, owner))", "true"],
  ],
  inventory: [["addons/apply.ts", "await addToInventory(placed.map(([, object]) => objectRefOf(object)));", ""]],
  "drift-repair": [["addons/model/decide.ts", "&& !snapshot.drifted", ""]],
  "keep-check": [["addons/model/inventory.ts", '=== "keep"', "=== null"]],
  "dependency-check": [["addons/model/decide.ts", "!awaited ||", "true ||"]],
  "dependent-check": [["addons/model/decide.ts", "dependents.length === 0", "true"]],
  "batch-wait": [["addons/set/rollout.ts", "awaited.length > 0 ? 0 :", ""]],
  "live-addon": [["controllers/addon/controller.ts", "current.includes(false)", "false"]],
  "live-set": [["controllers/addon/sets.ts", "current.includes(false)", "false"]],
  "cluster-uid": [["addons/model/decide.ts", "owner.uid !== uid", "false"]],
  "record-first": [["controllers/addon/controller.ts", "await stored.ensureExists();", ""]],
  "record-version": [["controllers/addon/records.ts", ", { preconditions: { resourceVersion } }", ""]],
  "record-reread": [["controllers/addon/controller.ts", "known.version === version", "known.uid === uid"]],
  "command-stop": [["controllers/addon/jobs.ts", "await deleteCommandResources(manager, key);", ""]],
};

/** It must come before anything in lib is imported. */
function rewrite(file, from, to) {
  const path = join(import.meta.dir, "../../lib", file);
  const source = readFileSync(path, "utf8");
  if (!source.includes(from)) throw new Error(`${path} no longer has: ${from}`);
  const filter = new RegExp(`/lib/${file}$`);
  Bun.plugin({
    name: file,
    setup: (build) => void build.onLoad({ filter }, () => ({ contents: source.replace(from, to), loader: "ts" })),
  });
}

export function removeSafeguard(name) {
  for (const mutation of MUTATIONS[name]) rewrite(...mutation);
}

export function useModelCaches() {
  const model = 'import { ModelCache as IndexedStore } from "../../test/sim/cache.ts";';
  rewrite("kube/informer.ts", 'import { IndexedStore, type Indexers } from "./store.ts";', model);
}
