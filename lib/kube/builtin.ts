import type * as k8s from "@kubernetes/client-node";
import { type KubeObject, type ObjectMeta, resource, type Wire } from "./resource.ts";

export type Secret = KubeObject<k8s.V1Secret>;
export type ConfigMap = KubeObject<k8s.V1ConfigMap>;
export type Pod = KubeObject<k8s.V1Pod>;
export type Job = KubeObject<k8s.V1Job>;
export type Lease = KubeObject<k8s.V1Lease>;
export type CoreEvent = KubeObject<k8s.CoreV1Event>;
export type ServiceAccount = KubeObject<k8s.V1ServiceAccount>;
export type RbacRole = KubeObject<k8s.V1Role>;
export type RoleBinding = KubeObject<k8s.V1RoleBinding>;
export type Container = Wire<k8s.V1Container>;
export type ContainerStatus = Wire<k8s.V1ContainerStatus>;
export type Volume = Wire<k8s.V1Volume>;

/** A whole document, ready to print or apply. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  [field: string]: unknown;
}

export const RBAC_API = "rbac.authorization.k8s.io/v1";

export const secrets = resource<Secret>("v1", "Secret");
export const configMaps = resource<ConfigMap>("v1", "ConfigMap");
export const pods = resource<Pod>("v1", "Pod");
export const namespaces = resource("v1", "Namespace");
export const coreEvents = resource<CoreEvent>("v1", "Event");
export const serviceAccounts = resource<ServiceAccount>("v1", "ServiceAccount");
export const jobs = resource<Job>("batch/v1", "Job");
export const leases = resource<Lease>("coordination.k8s.io/v1", "Lease");
export const rbacRoles = resource<RbacRole>(RBAC_API, "Role");
export const roleBindings = resource<RoleBinding>(RBAC_API, "RoleBinding");
