import { z } from "zod";
import type { ObjectMeta, Resource } from "../../kube/resource.ts";
import { ARCHITECTURES, MEMBER_INPUTS } from "../contract.ts";
import type { TerraformObject } from "../kinds.ts";
import { defineKind } from "../kinds.ts";
import { addresses, commonSpec, commonStatus, providerID, remediation } from "./common.ts";
import { type CelRule, conditions, count, opt, quantities, text, withRules } from "./fields.ts";

const machineSpec = commonSpec.extend({
  providerID: opt(providerID, "The instance's provider ID, from the module."),
  remediation: opt(remediation, "What to do about an unhealthy instance."),
});

export function immutableFieldMessage(field: string): string {
  return `${field} of a TerraformMachine cannot change; replace the Machine, for example by rolling out a new template`;
}

const immutable = (field: string): CelRule => [
  `has(self.${field}) == has(oldSelf.${field}) && (!has(self.${field}) || self.${field} == oldSelf.${field})`,
  immutableFieldMessage(field),
];

// variables is free-form, which only an admission policy can compare.
const machineRules: CelRule[] = [
  immutable("source"),
  immutable("identityRef"),
  immutable("variablesFrom"),
  [
    "!has(oldSelf.providerID) || (has(self.providerID) && self.providerID == oldSelf.providerID)",
    immutableFieldMessage("providerID"),
  ],
];

const machineStatus = commonStatus.extend({
  addresses: opt(addresses, "The instance's addresses."),
  failureDomain: opt(text(256), "Where the instance was placed."),
  interruptible: opt(z.boolean(), "Whether the cloud may take the instance back."),
  unhealthySamples: opt(count, "Unhealthy samples in a row."),
});

export const QUANTITY = /^(\d{1,18}(\.\d{0,9})?|\.\d{1,9})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$/;

const templateFields = {
  capacity: opt(
    z
      .record(
        z.string(),
        z
          .union([z.int(), z.string()])
          .meta({ "x-kubernetes-int-or-string": true, pattern: QUANTITY.source, minimum: 0 }),
      )
      .meta({ minProperties: 1, maxProperties: 100 }),
    "What a machine offers, in place of the image's label io.captf.capacity. It may change.",
  ),
};

const machineTemplateStatus = z.object({
  conditions,
  capacity: opt(quantities, "What a machine of this template offers, for scaling from zero."),
  nodeInfo: opt(
    z.object({
      architecture: opt(z.enum(ARCHITECTURES), "The processor architecture."),
      operatingSystem: opt(text(64), "The operating system."),
    }),
    "The platform of such a machine.",
  ),
  capacitySource: opt(
    z.object({
      source: opt(z.enum(["Image", "Spec"]), "Whether it is the image's label or spec.capacity."),
      image: opt(z.string(), "The image whose labels were read."),
    }),
    "Where capacity was read from.",
  ),
});

export type TerraformMachine = TerraformObject<z.infer<typeof machineSpec>, z.infer<typeof machineStatus>>;

export const machineKind = defineKind({
  kind: "TerraformMachine",
  role: "machine",
  description: "The instance behind a Machine, made by a module that is applied once.",
  spec: withRules(machineSpec, ...machineRules),
  status: machineStatus,
  template: { spec: machineSpec, fields: templateFields, status: machineTemplateStatus },
  column: { name: "ProviderID", type: "string", jsonPath: ".spec.providerID" },
  inputs: {
    ...MEMBER_INPUTS,
    machine_name: ["string", "The name of the Machine."],
    failure_domain: ["string", "The failure domain that the Machine asks for, or null."],
    control_plane: ["bool", "Whether this is a control plane machine."],
  },
});

export interface MachineTemplate {
  metadata: ObjectMeta;
  spec: { template: { spec: z.infer<typeof machineSpec> }; capacity?: z.infer<typeof quantities> };
  status?: z.infer<typeof machineTemplateStatus>;
}

export const machineTemplates = machineKind.template.resource as Resource<MachineTemplate>;
