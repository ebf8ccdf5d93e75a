import { z } from "zod";
import { opt, text, withRules } from "./fields.ts";

export const MAX_CHOSEN_OUTPUTS = 64;

/** Cluster API finds a cluster's kubeconfig and certificates by these suffixes. */
const CAPI_SUFFIXES = ["kubeconfig", "ca", "etcd", "sa", "proxy", "apiserver-etcd-client"];
const DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";

/** Machines lack this field: all those of one template would name the same Secret. */
export const writeOutputsToSecret = opt(
  z.object({
    name: withRules(
      text(253).regex(new RegExp(`^${DNS_LABEL}([.]${DNS_LABEL})*$`)),
      [
        "!self.startsWith('captf-') && !self.startsWith('tfstate-')",
        "names that start with captf- or tfstate- are reserved for CAPTF's own Secrets; choose another",
      ],
      [
        `!self.matches('-(${CAPI_SUFFIXES.join("|")})$')`,
        `names that end in -${CAPI_SUFFIXES.join(", -")} are reserved for Cluster API's Secrets; choose another`,
      ],
    ).describe("The Secret, in this namespace. CAPTF creates it, and never overwrites one that it did not make."),
    outputs: z
      .array(text(253).regex(/^[a-zA-Z_][a-zA-Z0-9_-]*([.][a-zA-Z0-9_.-]+)?$/))
      .min(1)
      .max(MAX_CHOSEN_OUTPUTS)
      .describe("Outputs of the module, or single keys of them, such as exports.vpc_id. Each is a key of the Secret."),
  }),
  "Keeps outputs of the module in a Secret. Changing it starts no apply.",
);
