import { z } from "zod";
import { conditions, labelSelector, nameRef, opt, text, withRules } from "./fields.ts";

const identityFields = z.object({
  type: opt(z.enum(["Secret"]), "How the credentials are given. Secret needs secretRef."),
  secretRef: opt(
    nameRef.extend({ namespace: text(63).describe("Its namespace.") }),
    "The Secret whose keys Jobs get as environment variables and as files. Leave it out with workload identity.",
  ),
  requiredKeys: opt(
    z
      .array(text(253).regex(/^[-._a-zA-Z0-9]+$/))
      .max(64)
      .meta({ "x-kubernetes-list-type": "set" }),
    "Keys that the Secret must have, if only with an empty value. No Job starts while one is missing.",
  ),
  allowedNamespaces: opt(
    withRules(
      z.object({
        list: opt(z.array(text(63)).max(1000), "Namespaces, by name."),
        selector: opt(labelSelector, "Namespaces, by label. An empty selector allows all."),
      }),
      [
        "has(self.list) || has(self.selector)",
        "allowedNamespaces: {} is ambiguous; leave it out to allow no namespace, or write selector: {} to allow all",
      ],
    ),
    "Who may use this identity: the union of list and selector. Left out, nobody may.",
  ),
});

export const identitySpec = withRules(
  identityFields,
  ["!has(self.type) || has(self.secretRef)", "type: Secret needs secretRef; for workload identity, leave both out"],
  [
    "!has(self.requiredKeys) || size(self.requiredKeys) == 0 || has(self.secretRef)",
    "requiredKeys needs secretRef, the Secret that must have them",
  ],
);

export const identityStatus = z.object({
  conditions,
  namespaces: opt(z.array(z.string()), "The namespaces that hold a copy of the Secret."),
});
