import { ADDON } from "../../../lib/api/addons.ts";
import { ApiError } from "../../../lib/kube/errors.ts";
import { resourceOf } from "../../../lib/kube/manifests.ts";
import { ModelApi, parsePath } from "../api.ts";
import { CRASHING, FOREIGN, REFUSED, SHARED } from "./manifests.ts";

const served = (kind, namespaced = true) => ({ name: `${kind.toLowerCase()}s`, kind, namespaced });
const DISCOVERY = {
  "/api": {},
  "/api/v1": { resources: [served("ConfigMap"), served("Namespace", false)] },
  "/apis/apps/v1": { resources: [served("Deployment")] },
};
const PLURALS = Object.values(DISCOVERY).flatMap(({ resources = [] }) => resources.map(({ name }) => name));

/** A workload cluster's API server. Each Deployment has one pod, and each field manager has its own keys of `data`. */
export class WorkloadCluster {
  /** Until then, it does not answer. */
  downUntil = 0;
  /** Until then, no pod is ready. */
  sickUntil = 0;
  /** Its Cluster is being deleted, or is gone. */
  condemned = false;
  /** The objects that may be wrong or missing until the next repair. */
  doubted = new Set([SHARED, FOREIGN]);
  /** The objects that an attempt wrote last after it had ended, or after another had taken its place. */
  strays = new Set();
  /** Each name and value that it has ever had. */
  seen = new Set();

  constructor(
    private readonly world,
    readonly name,
  ) {
    this.server = `https://${world.clock.uuid()}.invalid`;
    this.api = new ModelApi(world.clock);
    this.apply("other", { apiVersion: "v1", kind: "ConfigMap", metadata: { name: FOREIGN }, data: { other: "" } });
    this.api.listeners.add((_plural, before, after) => world.checks.workloadWritten(this, before, after));
  }

  objects() {
    return PLURALS.flatMap((plural) => this.api.list(plural));
  }
  find(object) {
    return this.api.get(...this.placeOf(object));
  }
  delete(object) {
    if (this.find(object)) this.api.delete(...this.placeOf(object));
  }

  private placeOf(object) {
    const namespace = object.kind === "Namespace" ? undefined : "default";
    return [resourceOf(object).plural, { namespace, name: object.metadata.name }];
  }

  apply(manager, object) {
    if (object.kind === "Deployment" && object.data.value === REFUSED) throw new ApiError(422, "invalid", "the model");
    const [plural, key] = this.placeOf(object);
    const live = this.find(object);
    const others = live?.metadata.managedFields.filter((entry) => entry.manager !== manager) ?? [];
    const managedFields = [...others, { manager, operation: "Apply", fieldsV1: { "f:data": {} } }];
    const data = { other: live?.data.other, ...object.data };
    const next = { ...object, data, metadata: { ...object.metadata, ...key, managedFields } };
    return live ? this.api.replace(plural, live, next) : this.api.create(plural, next);
  }

  serve(call) {
    const { path, query, body, contentType } = call;
    if (path in DISCOVERY) return DISCOVERY[path];
    if (parsePath(path).plural === "pods") return { items: this.pods(), metadata: {} };
    if (query?.dryRun) throw new ApiError(422, "invalid", "the model");
    if (contentType !== "application/apply-patch+yaml") return this.api.serve(call);
    this.world.checks.applying(this, body, body.metadata.labels[ADDON.label]);
    return this.apply(query.fieldManager, body);
  }

  private pods() {
    return this.api.list("deployments").map(({ metadata: { name, namespace, uid }, data }) => {
      const ready = data.value !== CRASHING && this.world.clock.now >= this.sickUntil;
      const ownerReferences = [{ apiVersion: "apps/v1", kind: "Deployment", name, uid }];
      const status = { phase: "Running", conditions: [{ type: "Ready", status: ready ? "True" : "False" }] };
      return { metadata: { name, namespace, uid: `pod-${uid}`, ownerReferences }, status };
    });
  }
}
