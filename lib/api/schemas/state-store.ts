import { z } from "zod";
import type { ObjectMeta } from "../../kube/resource.ts";
import { resource } from "../../kube/resource.ts";
import { API_VERSION } from "../kinds.ts";
import { between, conditions, nameRef, opt, text } from "./fields.ts";

/** A management cluster has one store, so that no object has two places to look for its state. */
export const STATE_STORE_NAME = "default";
export const DEFAULT_RETENTION = { count: 20, days: 30 };
export const MAX_RETAINED_COPIES = 500;

const secretRef = nameRef.extend({ namespace: text(63).describe("Its namespace.") });

export const stateStoreSpec = z.object({
  bucket: text(63)
    .regex(/^[a-z0-9][a-z0-9.-]*[a-z0-9]$/)
    .describe("The bucket, which must exist."),
  prefix: opt(
    text(200).regex(/^([\w-][\w.-]*\/)*([\w-][\w.-]*)?$/),
    "The folder in the bucket. Management clusters that take over from each other must share it.",
  ),
  region: opt(text(64).regex(/^[\w-]+$/), "The bucket's region. Default us-east-1."),
  endpoint: opt(
    text(512).regex(/^https?:\/\/[\w.:[\]-]+\/?$/),
    "The server, such as https://minio.example:9000. Default: Amazon S3 in that region.",
  ),
  credentialsSecretRef: secretRef.describe(
    "A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and perhaps AWS_SESSION_TOKEN.",
  ),
  keySecretRef: secretRef.describe(
    "A Secret with private keys of age. Copies are encrypted for those under key, and decrypted with those under any name.",
  ),
  retention: opt(
    z.object({
      count: opt(between(1, MAX_RETAINED_COPIES), `The most copies of one state. Default ${DEFAULT_RETENTION.count}.`),
      days: opt(between(1, 36500), `The greatest age of a copy. Default ${DEFAULT_RETENTION.days}.`),
    }),
    "When old copies are deleted. The newest copy of a live state never is.",
  ),
});

export const stateStoreStatus = z.object({ conditions });

export interface StateStore {
  metadata: ObjectMeta;
  spec: z.infer<typeof stateStoreSpec>;
  status?: z.infer<typeof stateStoreStatus>;
}

export const stateStores = resource<StateStore>(API_VERSION, "TerraformStateStore");
