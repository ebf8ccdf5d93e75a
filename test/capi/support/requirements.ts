import { networkInterfaces } from "node:os";
import { resolve } from "node:path";

const VARIABLES = {
  CAPTF_CAPI_MANAGER: "Cluster API's controller manager",
  CAPTF_CLUSTERCTL: "clusterctl",
  CAPTF_CAPI_SOURCE: "Cluster API's source, for its CRDs, RBAC and webhook configuration",
};

export const [CAPI_MANAGER, CLUSTERCTL, CAPI_SOURCE] = Object.keys(VARIABLES).map(
  (name) => process.env[name] && resolve(process.env[name]),
);

export const unsetVariables = () => Object.keys(VARIABLES).filter((name) => !process.env[name]);

/** Why these tests cannot run here, if they cannot. */
export function obstacle() {
  const unset = unsetVariables();
  if (unset.length > 0) return `set ${unset.map((name) => `${name} to ${VARIABLES[name]}`).join("; ")}`;
  const addresses = Object.values(networkInterfaces()).flat();
  if (addresses.every(({ internal }) => internal)) return undefined;
  return "Cluster API's webhook server would listen beyond loopback; npm run test:capi prevents that where unshare and ip can make a network namespace";
}
