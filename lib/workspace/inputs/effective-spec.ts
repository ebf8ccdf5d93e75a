import type { z } from "zod";
import type { TerraformSpec } from "../../api/kinds.ts";
import type { memberDefaults } from "../../api/schemas/common.ts";
import type { JobPolicy } from "../../api/schemas/jobs.ts";

export type MemberDefaults = z.infer<typeof memberDefaults>;

/** An object's settings, with everything that it inherits filled in. */
export interface EffectiveSpec {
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

export function effectiveSpec(
  spec: TerraformSpec,
  inherited: MemberDefaults = {},
  jobDefaults?: JobPolicy,
): EffectiveSpec {
  return {
    identity: (spec.identityRef ?? inherited.identityRef)?.name,
    jobs: mergeJobs(mergeJobs(jobDefaults, inherited.jobs), spec.jobs),
    driftSeconds: spec.drift?.intervalSeconds ?? inherited.drift?.intervalSeconds,
    deletionPolicy: spec.deletionPolicy ?? inherited.deletionPolicy ?? "Destroy",
  };
}
