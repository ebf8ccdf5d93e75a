import { VERSION } from "../api/version.ts";
import type { Manifest } from "../kube/builtin.ts";
import { admissionPolicies } from "./admission-policies.ts";
import { customResourceDefinitions } from "./crds.ts";
import { managerDeployment, networkPolicy } from "./manager.ts";
import { managerRbac } from "./manager-rbac.ts";
import { capiRole, userRoles } from "./roles.ts";

/** No registry answers for it, so a forgotten --image cannot run a stranger's. */
export const LOCAL_IMAGE = `localhost/captf:v${VERSION}`;

interface InstallOptions {
  image: string;
  managerFlags?: string[];
  networkPolicy?: boolean;
  /** Lets a ClusterClass set pins and leave `Manual`, and so whoever may edit a Cluster. */
  topologyApprove?: boolean;
}

export function apiManifests(): Manifest[] {
  return [...customResourceDefinitions(), ...admissionPolicies()];
}

/** In an order in which it can be applied. */
export function installation(options: InstallOptions): Manifest[] {
  return [
    ...managerRbac(),
    ...apiManifests(),
    capiRole(options.topologyApprove ?? false),
    ...userRoles(),
    ...managerDeployment(options.image, options.managerFlags ?? []),
    ...(options.networkPolicy ? [networkPolicy()] : []),
  ];
}
