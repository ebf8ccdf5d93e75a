import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import clusterManifests from "../../examples/cluster.yaml" with { type: "text" };
import machineManifests from "../../examples/machines.yaml" with { type: "text" };
import cluster from "../../examples/modules/cluster/main.tf" with { type: "text" };
import machine from "../../examples/modules/machine/main.tf" with { type: "text" };
import pool from "../../examples/modules/pool/main.tf" with { type: "text" };
import { type ParsedManifest, parseManifests } from "../kube/manifests.ts";

const EXAMPLE_DIRECTORY = "/tmp/captf-example";

/** A module that is already there may have been edited, and stays. */
export function writeExampleModules(directory: string): void {
  for (const [name, source] of Object.entries({ cluster, machine, pool })) {
    if (existsSync(join(directory, name))) continue;
    mkdirSync(join(directory, name), { recursive: true });
    writeFileSync(join(directory, name, "main.tf"), source);
  }
}

/** The example's objects, set to make their files in the given directory. */
export function exampleManifests(directory: string): ParsedManifest[] {
  const text = [clusterManifests, machineManifests].join("---\n");
  return parseManifests(text.replaceAll(EXAMPLE_DIRECTORY, () => JSON.stringify(directory)));
}
