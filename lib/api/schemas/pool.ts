import { z } from "zod";
import { MEMBER_INPUTS } from "../contract.ts";
import type { TerraformObject } from "../kinds.ts";
import { defineKind } from "../kinds.ts";
import {
  addresses,
  applyPolicy,
  commonSpec,
  commonStatus,
  driftAction,
  membershipRefreshInterval,
  providerID,
} from "./common.ts";
import { between, count, opt, text } from "./fields.ts";
import { writeOutputsToSecret } from "./output-secret.ts";

const poolSpec = commonSpec.extend({
  providerID: opt(providerID, "The group's provider ID, from the module."),
  providerIDList: opt(z.array(providerID).max(10000), "The provider IDs of its instances, from the module."),
  applyPolicy: opt(
    applyPolicy,
    "Manual makes every change wait for approval, except what Cluster API drives. Default Automatic.",
  ),
  drift: opt(
    z.object({
      intervalSeconds: opt(between(1), "Seconds between drift checks. Default: the manager's interval."),
      action: driftAction,
    }),
    "Drift checks, which a pool cannot turn off.",
  ),
  writeOutputsToSecret,
  membershipRefreshIntervalSeconds: opt(
    membershipRefreshInterval,
    "Seconds between reads of the member list. Default 60.",
  ),
});

const poolStatus = commonStatus.extend({
  replicas: opt(count, "How many instances the module reports."),
  ready: opt(z.boolean(), "The same as initialization.provisioned, for Cluster API's MachinePool controller."),
  instances: opt(
    z
      .array(
        z.object({
          providerID: providerID.describe("The instance's provider ID."),
          instanceID: opt(text(256), "The cloud's own ID for it."),
          addresses: opt(addresses, "Its addresses."),
          failureDomain: opt(text(256), "Where it was placed."),
          state: opt(text(64), "Its state, as the module names it."),
        }),
      )
      .max(1000),
    "The first 1000 instances.",
  ),
});

export type TerraformMachinePool = TerraformObject<z.infer<typeof poolSpec>, z.infer<typeof poolStatus>>;

export const poolKind = defineKind({
  kind: "TerraformMachinePool",
  role: "machinepool",
  description: "The instance group behind a MachinePool, made by a module. New inputs are applied again.",
  spec: poolSpec,
  status: poolStatus,
  template: { spec: poolSpec },
  column: { name: "Replicas", type: "integer", jsonPath: ".status.replicas" },
  inputs: {
    ...MEMBER_INPUTS,
    machinepool_name: ["string", "The name of the MachinePool."],
    failure_domains: ["list(string)", "The failure domains that the MachinePool asks for."],
    node_labels: ["map(string)", "The labels of the MachinePool's template."],
    cluster_failure_domains: ["list(string)", "The names of all the cluster's failure domains."],
    autoscaling: ["object({ enabled = bool, min = number, max = number })", "When enabled, the module sets the size."],
    replicas: ["number", "How many instances are wanted."],
  },
});
