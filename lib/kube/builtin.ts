import type * as k8s from "@kubernetes/client-node";

/** A client-node model as it travels in JSON, where times are strings. */
type Wire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

export type Meta = Wire<k8s.V1ObjectMeta> & { name: string };
export type Stored<T = unknown> = Omit<Wire<T>, "metadata"> & { metadata: Meta };

export type Secret = Stored<k8s.V1Secret>;
export type ConfigMap = Stored<k8s.V1ConfigMap>;
export type Pod = Stored<k8s.V1Pod>;
export type Job = Stored<k8s.V1Job>;
export type Lease = Stored<k8s.V1Lease>;
export type CoreEvent = Stored<k8s.CoreV1Event>;
export type ServiceAccount = Stored<k8s.V1ServiceAccount>;
export type RbacRole = Stored<k8s.V1Role>;
export type RoleBinding = Stored<k8s.V1RoleBinding>;
export type Container = Wire<k8s.V1Container>;
export type ContainerStatus = Wire<k8s.V1ContainerStatus>;
export type Volume = Wire<k8s.V1Volume>;

/** A whole document, ready to print or apply. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: Meta;
  [field: string]: unknown;
}

export interface Resource<T> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Never set: it only carries the type. */
  type?: T;
}

export function resource<T = Stored>(apiVersion: string, kind: string): Resource<T> {
  return { apiVersion, kind, plural: `${kind.toLowerCase().replace(/y$/, "ie")}s` };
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
