import type { Operation } from "../api/contract.ts";
import { ANNOTATION, LABEL } from "../api/keys.ts";
import { type Job, jobs, rbacRoles, roleBindings, type Secret, secrets, serviceAccounts } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { keyOf, type ObjectKey } from "../kube/resource.ts";
import type { Caches } from "../observe/caches.ts";
import { indexKey, workKey } from "../observe/caches.ts";
import type { Start } from "../workspace/decide/decision.ts";
import type { JobRbac } from "../workspace/resources/runner-rbac.ts";
import { jobEnd } from "../workspace/run/outcome.ts";
import type { ClusterCap, JobPurpose } from "../workspace/run/scheduler.ts";
import { JobScheduler } from "../workspace/run/scheduler.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** Starts, caps and cancels every Job, whether it runs a module or an add-on's command. */
export class JobEngine {
  private readonly scheduler: JobScheduler;
  private readonly waiters = new Map<string, () => void>();

  constructor(
    private readonly kube: Kube,
    private readonly caches: Caches,
    limit: number,
    /** For clusters that set no cap of their own. 0 is none. */
    private readonly clusterLimit = 0,
  ) {
    this.scheduler = new JobScheduler(limit, (key) => this.waiters.get(key)?.());
    caches.jobs.onChange((before, after) => {
      const { metadata } = (after ?? before) as Job;
      const purpose = metadata.annotations?.[ANNOTATION.preview]
        ? "preview"
        : (metadata.labels?.[LABEL.op] as Operation);
      const cluster = indexKey(metadata.namespace, metadata.labels?.[LABEL.clusterName]);
      if (after && !jobEnd(after)) this.scheduler.occupy(keyOf(metadata), purpose, cluster);
      else this.scheduler.release(keyOf(metadata));
    });
  }

  /**
   * Whether a Job may start now. If not, `wake` is called when it may. The key starts with the namespace. Its holder
   * must `release` it when the Job exists, which then has a slot of its own, or is no longer wanted.
   */
  request(key: string, op: JobPurpose, wake: () => void, urgent = false, cap?: ClusterCap): boolean {
    this.waiters.set(key, wake);
    return this.scheduler.request(key, op, urgent, cap);
  }

  /** `request` for a workspace, which its cluster's cap holds too. Returns the cap that it waits under, if it must wait. */
  requestRun({ ref, maxActiveJobs }: Workspace, { op, urgent }: Start, wake: () => void): string | undefined {
    const [key, cluster] = [workKey(ref), indexKey(ref.namespace, ref.cluster)];
    const limit = maxActiveJobs ?? this.clusterLimit;
    if (this.request(key, op, wake, urgent, cluster ? { cluster, limit } : undefined)) return undefined;
    if (!this.scheduler.isHeldByCluster(key, op)) return "--max-active-jobs";
    return `${maxActiveJobs ? "the TerraformCluster's spec.maxActiveJobs" : "--cluster-max-active-jobs"}, which is ${limit}`;
  }

  release(key: string): void {
    this.waiters.delete(key);
    this.scheduler.release(key);
  }

  /** Applied before every Job, which also undoes any tampering. */
  async ensureRbac({ role, binding, account }: JobRbac): Promise<void> {
    const { kube, caches } = this;
    // The Role is made first and deleted last, since it is what a cleanup finds the others by.
    caches.runnerRoles.put(await kube.apply(rbacRoles, role));
    await Promise.all([kube.apply(roleBindings, binding), account && kube.apply(serviceAccounts, account)]);
  }

  /** For RBAC that has the name of one Job. */
  async deleteRbac(key: ObjectKey): Promise<void> {
    for (const resource of [serviceAccounts, roleBindings, rbacRoles]) await this.kube.delete(resource, key);
  }

  /** The Secret of the Job's own name. A Job without it can never start. */
  async createSecret(secret: Secret): Promise<Secret> {
    return this.caches.ownSecrets.put(await this.kube.create(secrets, secret));
  }

  async create(job: Job): Promise<void> {
    this.caches.jobs.put(await this.kube.create(jobs, job));
  }

  /** The Job stays, and keeps its slot, until its pod is gone. Returns whether there was one. */
  cancel(key: ObjectKey): Promise<boolean> {
    return this.kube.delete(jobs, key, { propagationPolicy: "Foreground" });
  }
}
