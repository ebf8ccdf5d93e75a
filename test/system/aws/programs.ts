import { join } from "node:path";
import { installPinned } from "../../../lib/sandbox/programs.ts";
import { installPrograms as forClusterApi } from "../capi/programs.ts";
import { installPrograms as forNode } from "../node/programs.ts";

export const motoPrefix = () => installPinned(console.error, "moto", ["moto=5.1.22", "python=3.12"]);

/** A provider mirror with hashicorp/aws. */
export const awsProvider = async () =>
  join(await installPinned(console.error, "the AWS provider", ["terraform-provider-aws=6.46.0"]), "plugins");

/** Everything that needs the network, which the lab lacks. */
export async function installPrograms() {
  for (const install of [forNode, forClusterApi, motoPrefix, awsProvider]) await install();
}
