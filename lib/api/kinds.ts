import type { z } from "zod";
import type { KubeObject, ObjectMeta, Resource } from "../kube/resource.ts";
import { resource } from "../kube/resource.ts";
import type { InputDeclaration } from "./contract.ts";
import type { applyPolicy, commonSpec, commonStatus, driftAction } from "./schemas/common.ts";
import type { identitySpec, identityStatus } from "./schemas/identity.ts";
import type { writeOutputsToSecret } from "./schemas/output-secret.ts";
import type { policySpec, policyStatus } from "./schemas/policy.ts";

export const GROUP = "infrastructure.cluster.x-k8s.io";
export const API_VERSION = `${GROUP}/v1alpha1`;

/** The part of a spec that the engine reads. A kind whose schema lacks one of the optional fields gets its default. */
export type TerraformSpec = z.infer<typeof commonSpec> & {
  writeOutputsToSecret?: z.infer<typeof writeOutputsToSecret>;
  applyPolicy?: z.infer<typeof applyPolicy>;
  drift?: { action?: z.infer<typeof driftAction> };
};

export type TerraformStatus = z.infer<typeof commonStatus>;

/** An object of any kind that runs a module. The parameters add the fields of one kind. */
export interface TerraformObject<Spec = unknown, Status = unknown> {
  metadata: ObjectMeta & { namespace: string };
  spec: TerraformSpec & Partial<Spec>;
  status?: TerraformStatus & Status;
}

export interface PrinterColumn {
  name: string;
  type: string;
  jsonPath: string;
  priority?: number;
}

/** The API of a kind that runs a module, and of its template kind. */
export interface KindDefinition {
  kind: string;
  resource: Resource<TerraformObject>;
  /** Stands for the kind in the names of stored things. With a t in front, it is the kind's short name. */
  code: string;
  /** The name of the kind in the module contract. */
  role: string;
  description: string;
  spec: z.ZodType;
  status: z.ZodType;
  /** Its `fields` stand beside spec.template, and may change. */
  template: { resource: Resource<KubeObject>; spec: z.ZodType; fields?: z.ZodRawShape; status?: z.ZodType };
  /** What `kubectl get` shows of this kind, beside the columns that all have. */
  column: PrinterColumn;
  /** The inputs of its module, apart from those named captf_*. */
  inputs: Record<string, InputDeclaration>;
}

/** The initials after Terraform, such as mp for TerraformMachinePool. No two kinds may have the same. */
export const codeOfKind = (kind: string): string => kind.replace(/^Terraform|[a-z]/g, "").toLowerCase();

export function defineKind(
  given: Omit<KindDefinition, "resource" | "code" | "template"> & {
    template: Omit<KindDefinition["template"], "resource">;
  },
): KindDefinition {
  return {
    ...given,
    code: codeOfKind(given.kind),
    resource: resource(API_VERSION, given.kind),
    template: { ...given.template, resource: resource(API_VERSION, `${given.kind}Template`) },
  };
}

export interface Identity {
  metadata: ObjectMeta;
  spec?: z.infer<typeof identitySpec>;
  status?: z.infer<typeof identityStatus>;
}

export const identities = resource<Identity>(API_VERSION, "TerraformClusterIdentity");

export interface TerraformPolicy {
  metadata: ObjectMeta;
  spec: z.infer<typeof policySpec>;
  status?: z.infer<typeof policyStatus>;
}

export const terraformPolicies = resource<TerraformPolicy>(API_VERSION, "TerraformPolicy");
