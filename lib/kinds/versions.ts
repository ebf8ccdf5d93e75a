import { controlPlaneKind, KUBERNETES_VERSION } from "../api/schemas/control-plane.ts";
import type { Condition } from "../catalog/conditions.ts";
import { newCondition } from "../catalog/conditions.ts";
import { machineSpecOf } from "./capi.ts";
import type { Owners } from "./owners.ts";
import { referredName } from "./owners.ts";

/** Major, minor and, if it is given, patch. Empty for anything that is not a version. */
function numbersOf(version = ""): number[] {
  return (KUBERNETES_VERSION.exec(version) ?? []).slice(1).flatMap((part) => (part === undefined ? [] : Number(part)));
}

/** By the first `parts` numbers. */
function isNewer(version: string | undefined, than: string | undefined, parts: number): boolean {
  const other = numbersOf(than);
  const differences = numbersOf(version)
    .slice(0, parts)
    .map((number, index) => number - (other[index] ?? 0));
  return (differences.find(Boolean) ?? 0) > 0;
}

/**
 * A module's version as Cluster API compares it with the one that it asked for, which it would otherwise wait for
 * without end: a provider's suffix reads as a pre-release, and a service such as EKS names no patch version.
 */
export function reportedVersion(given: string, applied: string | undefined): string {
  const [major, minor, patch] = numbersOf(given);
  const wanted = numbersOf(applied);
  const matches = major === wanted[0] && minor === wanted[1] && (patch ?? wanted[2]) === wanted[2];
  return matches && applied ? applied : `v${major}.${minor}.${patch ?? 0}`;
}

/** Why a machine or pool must not be given its version yet: a kubelet may not be newer than its API server. */
export function controlPlaneWait({ cluster, owner, controlPlane }: Owners): Condition | undefined {
  const name = referredName(cluster?.spec?.controlPlaneRef, controlPlaneKind.kind);
  if (!name || !owner) return undefined;
  const waiting = (until: string): Condition =>
    newCondition(
      "DependenciesReady",
      "WaitingForControlPlane",
      `Waiting for the TerraformControlPlane ${name} ${until}.`,
    );
  const running = controlPlane?.status?.version;
  if (!running) return waiting("to be provisioned");
  const { version } = machineSpecOf(owner);
  const upgrading = isNewer(controlPlane.spec.version, running, 3);
  return isNewer(version, running, upgrading ? 3 : 2) ? waiting(`to run ${version}; it runs ${running}`) : undefined;
}
