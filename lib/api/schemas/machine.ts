import { z } from "zod";
import { ARCHITECTURES } from "../contract.ts";
import { addresses, commonSpec, commonStatus, providerID } from "./common.ts";
import { between, conditions, count, opt, quantities, type Rule, text } from "./fields.ts";

export const machineSpec = commonSpec.extend({
  providerID: opt(providerID, "The instance's provider ID, from the module."),
  remediation: opt(
    z.object({
      annotateMachine: opt(z.boolean(), "Ask Cluster API to replace an unhealthy instance. Default false."),
      unhealthyThreshold: opt(between(1, 100), "Unhealthy samples in a row before asking. Default 3."),
      healthCheckIntervalSeconds: opt(between(60, 86400), "Seconds between health samples. Default 300."),
    }),
    "What to do about an unhealthy instance.",
  ),
});

export function frozenMessage(field: string): string {
  return `${field} of a TerraformMachine cannot change; replace the Machine, for example by rolling out a new template`;
}

const frozen = (field: string): Rule => [
  `has(self.${field}) == has(oldSelf.${field}) && (!has(self.${field}) || self.${field} == oldSelf.${field})`,
  frozenMessage(field),
];

// variables is free-form, which only an admission policy can compare.
export const machineRules: Rule[] = [
  frozen("source"),
  frozen("identityRef"),
  frozen("variablesFrom"),
  [
    "!has(oldSelf.providerID) || (has(self.providerID) && self.providerID == oldSelf.providerID)",
    frozenMessage("providerID"),
  ],
];

export const machineStatus = commonStatus.extend({
  addresses: opt(addresses, "The instance's addresses."),
  failureDomain: opt(text(256), "Where the instance was placed."),
  interruptible: opt(z.boolean(), "Whether the cloud may take the instance back."),
  unhealthySamples: opt(count, "Unhealthy samples in a row."),
});

export const machineTemplateStatus = z.object({
  conditions,
  capacity: opt(quantities, "What a machine of this template offers, for scaling from zero."),
  nodeInfo: opt(
    z.object({
      architecture: opt(z.enum(ARCHITECTURES), "The processor architecture."),
      operatingSystem: opt(text(64), "The operating system."),
    }),
    "The platform of such a machine.",
  ),
  capacitySource: opt(z.object({ image: opt(z.string(), "The image reference.") }), "Where capacity was read from."),
});
