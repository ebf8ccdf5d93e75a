import { z } from "zod";
import { conditions, labelSelector, nameRef, opt, text, withRules } from "./fields.ts";

export const identitySpec = z.object({
  secretRef: opt(
    nameRef.extend({ namespace: text(63).describe("Its namespace.") }),
    "The Secret whose keys Jobs get as environment variables and as files. Leave it out with workload identity.",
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

export const identityStatus = z.object({
  conditions,
  namespaces: opt(z.array(z.string()), "The namespaces that hold a copy of the Secret."),
});
