import { jsonEqual } from "../../lib/encoding/json.ts";
import { CLUSTER_REF, STORE_KEY } from "./bucket.ts";
import { OWNERS } from "./names.ts";

/** What Git, or a copy of the cluster's objects, has of each object and its owner. The cluster comes first. */
export function manifestsOf(site, wanted = (_metadata) => true) {
  const owners = [...site.api.list("clusters"), ...site.members()];
  const manifests = site.objects().flatMap(({ metadata, spec }) => {
    const owner = owners.find((one) => one.metadata.uid === metadata.ownerReferences[0].uid);
    if (!owner || !wanted(owner.metadata)) return [];
    return { name: metadata.name, uid: metadata.uid, spec, ownerSpec: owner.spec };
  });
  return manifests.sort((a, b) => Number(b.name === "c") - Number(a.name === "c"));
}

/** Stands in for the manager's copier of a cluster's other objects, which needs an API server's discovery. */
export function modelCopier(site, process, connection) {
  const { world, clock, api } = site;
  const waiting = new Map();
  let due = false;
  async function copy() {
    due = false;
    const { metadata, spec } = site.cluster() ?? {};
    if (!metadata || spec.paused || !api.get("terraformstatestores", STORE_KEY)) return;
    const manifests = manifestsOf(site);
    if (!jsonEqual(manifests, world.copiedObjects.newest)) {
      const owner = await connection.readOwner(CLUSTER_REF).catch(() => undefined);
      if (!owner || clock.now < world.bucket.fullUntil) return copySoon(5000);
      if (owner.value?.uid !== metadata.uid) return;
      world.copiedObjects.newest = manifests;
      for (const one of manifests) world.copiedObjects.byName.set(one.name, one);
    }
    for (const [uid, wake] of waiting) if (covers(uid) && waiting.delete(uid)) wake();
  }
  function copySoon(delay = clock.upTo(300)) {
    if (!due) clock.after(delay, copy, process);
    due = true;
  }
  const covers = (uid) => world.copiedObjects.newest.some((one) => one.uid === uid);
  api.listeners.add((plural, before, after) => {
    const carried = plural in OWNERS || Object.values(OWNERS).includes(plural);
    if (carried && before?.metadata.generation !== after?.metadata.generation) copySoon();
  });
  return {
    covers({ metadata: { uid } }, _cluster, wake) {
      if (covers(uid)) return true;
      waiting.set(uid, wake);
      copySoon();
      return false;
    },
    copyNamespace: () => copySoon(),
    backlog: () => ({}),
  };
}
