import { z } from "zod";
import { addresses, applyPolicy, commonSpec, commonStatus, driftAction, providerID } from "./common.ts";
import { between, count, opt, text } from "./fields.ts";

export const poolSpec = commonSpec.extend({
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
  membershipRefreshIntervalSeconds: opt(between(15, 86400), "Seconds between reads of the member list. Default 60."),
});

export const poolStatus = commonStatus.extend({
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
