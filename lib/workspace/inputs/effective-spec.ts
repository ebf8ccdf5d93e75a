import type { WorkloadSpec } from "../../api/kinds.ts";
import type { JobPolicy } from "../../api/schemas/jobs.ts";

export type Defaults = NonNullable<WorkloadSpec["defaults"]>;

/** An object's settings, with everything that it inherits filled in. */
export interface Policy {
  identity?: string;
  jobs: JobPolicy;
  deletionPolicy: "Destroy" | "Retain";
  /** As the object or its cluster sets it. Unset leaves it to the manager. */
  driftSeconds?: number;
}

function unionByName<T extends { name: string }>(under?: T[], over?: T[]): T[] | undefined {
  if (!under || !over) return over ?? under;
  return [...new Map([...under, ...over].map((item) => [item.name, item])).values()];
}

function mergeJobs(under: JobPolicy = {}, over: JobPolicy = {}): JobPolicy {
  return {
    ...under,
    ...over,
    env: unionByName(under.env, over.env),
    imagePullSecrets: unionByName(under.imagePullSecrets, over.imagePullSecrets),
  };
}

/**
 * What a cluster hands down to its machines and pools. Its own deletion policy goes down only while it is being
 * deleted: a standing Retain would leave the old instances of every rollout running.
 */
export function defaultsOf(
  { defaults, identityRef, deletionPolicy }: WorkloadSpec,
  clusterDeleting: boolean,
): Defaults {
  return {
    ...defaults,
    identityRef: defaults?.identityRef ?? identityRef,
    deletionPolicy: defaults?.deletionPolicy ?? (clusterDeleting ? deletionPolicy : undefined),
  };
}

export function resolvePolicy(spec: WorkloadSpec, inherited: Defaults = {}, jobDefaults?: JobPolicy): Policy {
  return {
    identity: (spec.identityRef ?? inherited.identityRef)?.name,
    jobs: mergeJobs(mergeJobs(jobDefaults, inherited.jobs), spec.jobs),
    driftSeconds: spec.drift?.intervalSeconds ?? inherited.drift?.intervalSeconds,
    deletionPolicy: spec.deletionPolicy ?? inherited.deletionPolicy ?? "Destroy",
  };
}
