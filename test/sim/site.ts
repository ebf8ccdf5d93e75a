import { ANNOTATION, LABEL } from "../../lib/api/keys.ts";
import { API_VERSION, GROUP } from "../../lib/api/kinds.ts";
import { CAPI_API } from "../../lib/kinds/capi.ts";
import { installStore } from "./bucket.ts";
import { ManagementCluster } from "./management-cluster.ts";
import { startManager } from "./manager.ts";
import { adapterFor, key, kindOf, OWNERS, pluralOf } from "./names.ts";
import { syncNode } from "./node.ts";
import { installPolicy } from "./policy.ts";
import { collectPreviews } from "./preview-checks.ts";
import { Runner } from "./runner.ts";
import { SECRET } from "./runtime.ts";

const MEMBER_OWNERS = Object.values(OWNERS).filter((plural) => plural !== "clusters");
/** The resources whose changes the model's controllers react to. */
const CONTROLLED = new Set(["jobs", "pods", "terraformpreviews", ...Object.entries(OWNERS).flat()]);

/** clusterctl also takes a Secret that is named after the Cluster. */
const moves = ({ metadata }) => metadata.labels?.[LABEL.move] !== undefined || metadata.name.startsWith("c-");

/** A management cluster, with the part of Cluster API that a provider notices. Its one Cluster is named c. */
export class Site extends ManagementCluster {
  dead = false;
  /** Until then, it cannot reach the bucket. */
  cutOffUntil = 0;
  /** Of each Cluster that it has had. */
  clusterUids = new Set();
  /** The apply Jobs that its managers could not note in the store. */
  unannounced = new Set();

  constructor(world) {
    super(world, CONTROLLED);
    this.api.listeners.add((plural, _, after) => {
      if (plural === "clusters" && after) this.clusterUids.add(after.metadata.uid);
    });
    const data = { value: btoa(SECRET) };
    this.api.create("namespaces", { metadata: { name: "fleet" } });
    this.api.create("secrets", { metadata: key("credentials"), data });
    for (const name of ["bootstrap", "pool-bootstrap"])
      this.api.create("secrets", { metadata: { ...key(name), labels: { [LABEL.clusterName]: "c" } }, data });
    const spec = { secretRef: key("credentials"), allowedNamespaces: { list: ["fleet"] } };
    this.api.create("terraformclusteridentities", { metadata: { name: "cloud" }, spec });
    this.managers.push(...world.shards.map((shard) => startManager(this, shard)));
  }

  startManager(shard) {
    return startManager(this, shard);
  }
  createRunner(pod, config) {
    return new Runner(this, pod, config);
  }

  objects() {
    return Object.keys(OWNERS).flatMap((plural) => this.api.list(plural));
  }
  object(name) {
    return this.api.get(pluralOf(name), key(name));
  }
  cluster() {
    return this.api.get("clusters", key("c"));
  }
  owner(name) {
    return this.api.get(OWNERS[pluralOf(name)], key(name));
  }

  members() {
    return MEMBER_OWNERS.flatMap((plural) => this.api.list(plural));
  }
  patch(name, patch) {
    if (this.object(name)) this.api.patch(pluralOf(name), key(name), patch);
  }
  pause(paused) {
    if (this.cluster()) this.api.patch("clusters", key("c"), { spec: { paused } });
  }

  annotate(name, annotations) {
    this.patch(name, { metadata: { annotations } });
  }

  private inSomeShard() {
    const { shards } = this.world;
    return shards.length > 1 ? { [LABEL.watchFilter]: shards[Number(this.clock.upTo(100) < 50)] } : undefined;
  }

  add(name, spec, ownerSpec = {}) {
    const plural = pluralOf(name);
    const link = { infrastructureRef: { apiGroup: GROUP, kind: kindOf(name), name } };
    const { template } = ownerSpec;
    const { metadata } = this.api.create(OWNERS[plural], {
      metadata: { ...key(name), finalizers: ["capi"], labels: this.inSomeShard() },
      spec: { ...ownerSpec, ...(template ? { template: { spec: { ...template.spec, ...link } } } : link) },
    });
    this.addOwned(name, metadata, spec);
  }

  addOwned(name, owner, spec) {
    const {
      kind,
      owner: { kind: ownerKind },
    } = adapterFor(name);
    const ownerReferences = [{ apiVersion: CAPI_API, kind: ownerKind, name: owner.name, uid: owner.uid }];
    this.api.create(pluralOf(name), {
      apiVersion: API_VERSION,
      kind,
      metadata: { ...key(name), labels: { [LABEL.clusterName]: "c", ...this.inSomeShard() }, ownerReferences },
      spec: { source: { image: "module:v1" }, ...spec },
    });
  }

  /** Deletes it the way users do: through its owner. */
  remove(name) {
    const plural = OWNERS[pluralOf(name)];
    if (this.api.get(plural, key(name))) this.api.delete(plural, key(name));
  }

  /** Its etcd, its managers and its nodes are lost at once. */
  die() {
    this.dead = true;
    this.stopManagers();
    for (const runner of [...this.world.runners]) if (runner.site === this) runner.kill();
  }

  /** An empty management cluster that is set up as this one is. */
  successor() {
    const { world } = this;
    const other = new Site(world);
    installPolicy(other, world.policy);
    if (world.storeChecks.begun) installStore(other);
    other.api.patch("secrets", key("pool-bootstrap"), { data: this.api.get("secrets", key("pool-bootstrap")).data });
    return other;
  }

  /** What `clusterctl move` does once the Cluster is paused and nothing blocks it. New UIDs, and no status. */
  async copyTo(other) {
    const uids = new Map();
    const moving = [
      ...["clusters", ...MEMBER_OWNERS, ...Object.keys(OWNERS)].flatMap((plural) =>
        this.api.list(plural).map((one) => [plural, one]),
      ),
      ...this.api
        .list("secrets")
        .filter(moves)
        .map((secret) => ["secrets", secret]),
    ];
    for (const [plural, { metadata, status: _, ...rest }] of moving) {
      await this.clock.sleep(this.clock.upTo(60));
      const ownerReferences = metadata.ownerReferences?.map((owner) => ({ ...owner, uid: uids.get(owner.uid) }));
      uids.set(
        metadata.uid,
        other.api.create(plural, { ...rest, metadata: { ...metadata, ownerReferences } }).metadata.uid,
      );
    }
    for (const [plural, { metadata }] of moving.reverse()) {
      await this.clock.sleep(this.clock.upTo(60));
      if (!this.api.get(plural, metadata)) continue;
      this.api.patch(plural, metadata, {
        metadata: { annotations: { [ANNOTATION.deleteForMove]: "" }, finalizers: null },
      });
      this.api.delete(plural, metadata);
    }
  }

  sync() {
    if (this.dead) return;
    syncNode(this);
    if (this.world.previews) collectPreviews(this);
    const { api } = this;
    const kubeconfig = api.get("secrets", key("c-kubeconfig"))?.metadata;
    // The garbage collector's part.
    if (kubeconfig?.ownerReferences?.some(({ uid }) => uid !== this.object("cp")?.metadata.uid))
      api.delete("secrets", kubeconfig);
    const cluster = this.cluster();
    if (!cluster || cluster.spec.paused) return;
    if (this.object("c")?.status?.initialization?.provisioned)
      api.patch("clusters", key("c"), { status: { initialization: { infrastructureProvisioned: true } } });
    const machines = this.members();
    for (const { metadata } of machines) {
      if (metadata.deletionTimestamp) this.tearDown(metadata.name);
      else if (cluster.metadata.deletionTimestamp) this.remove(metadata.name);
    }
    if (!cluster.metadata.deletionTimestamp || machines.length > 0) return;
    if (this.object("cp")) api.delete(pluralOf("cp"), key("cp"));
    else this.tearDown("c");
  }

  private tearDown(name) {
    const plural = pluralOf(name);
    if (!this.object(name)) return this.api.patch(OWNERS[plural], key(name), { metadata: { finalizers: null } });
    const conditions = [{ type: "Deleting", status: "True", reason: "WaitingForInfrastructureDeletion" }];
    this.api.patch(OWNERS[plural], key(name), { status: { conditions } });
    this.api.delete(plural, key(name));
  }
}
