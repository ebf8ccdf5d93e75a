import { z } from "zod";
import { ALLOWED_ENV, RESERVED_ENV } from "../contract.ts";
import {
  between,
  count,
  LIST_BY_NAME,
  nameRef,
  objectName,
  opt,
  quantities,
  stringMap,
  text,
  withRules,
} from "./fields.ts";

const keyRef = nameRef.extend({
  key: text(253).describe("The key to read."),
  optional: opt(z.boolean(), "Leave the variable unset when the key is missing."),
});

const envVar = z.object({
  name: withRules(text(253), [
    `!self.matches('${RESERVED_ENV}') || self.matches('${ALLOWED_ENV}')`,
    "jobs.env may not set TF_*, KUBE_* or BUN_* (TF_LOG* and TF_TOKEN_* are allowed); use spec.variables for module inputs",
  ]).describe("The variable's name."),
  value: opt(z.string(), "A literal value."),
  valueFrom: opt(
    z.object({
      secretKeyRef: opt(keyRef, "A key of a Secret labelled captf.io/variables=true."),
      configMapKeyRef: opt(keyRef, "A key of a ConfigMap."),
      fieldRef: opt(
        z.object({
          apiVersion: opt(z.string(), "The schema version that the path is written for."),
          fieldPath: z.string().describe("The path of the field."),
        }),
        "A field of the pod.",
      ),
    }),
    "Where to read the value from.",
  ),
});

const profile = z.object({
  type: z.enum(["RuntimeDefault", "Localhost", "Unconfined"]).describe("The kind of profile."),
  localhostProfile: opt(z.string(), "The profile on the node, for the type Localhost."),
});

const sharedSecurity = z.object({
  runAsUser: opt(count, "The user ID. Default 65532."),
  runAsGroup: opt(count, "The group ID. Default 65532."),
  runAsNonRoot: opt(z.boolean(), "Refuse to start as root. Default true."),
  seccompProfile: opt(profile, "The seccomp profile. Default RuntimeDefault."),
  appArmorProfile: opt(profile, "The AppArmor profile."),
  seLinuxOptions: opt(
    z.object({
      user: opt(z.string(), "The SELinux user."),
      role: opt(z.string(), "The SELinux role."),
      type: opt(z.string(), "The SELinux type."),
      level: opt(z.string(), "The SELinux level."),
    }),
    "The SELinux context.",
  ),
});

const mustBeFalse = (field: string): z.ZodBoolean =>
  withRules(z.boolean(), ["!self", `jobs.securityContext.${field} may not be true; remove it`]);

const securityContext = sharedSecurity.extend({
  readOnlyRootFilesystem: opt(z.boolean(), "Mount the image read-only. Default true."),
  privileged: opt(mustBeFalse("privileged"), "Must be false."),
  allowPrivilegeEscalation: opt(mustBeFalse("allowPrivilegeEscalation"), "Must be false."),
  capabilities: opt(
    z.object({
      add: opt(
        withRules(z.array(z.string()), [
          "size(self) == 0",
          "jobs.securityContext.capabilities.add must be empty; remove it",
        ]),
        "Must be empty.",
      ),
      drop: opt(z.array(z.string()), "Has no further effect: all capabilities are dropped."),
    }),
    "Linux capabilities.",
  ),
});

const podSecurityContext = sharedSecurity.extend({
  fsGroup: opt(count, "The group that owns the volumes. Default 65532."),
  fsGroupChangePolicy: opt(z.enum(["Always", "OnRootMismatch"]), "When to change the volumes' ownership."),
  supplementalGroups: opt(z.array(count), "Further groups of the process."),
});

const toleration = z.object({
  key: opt(z.string(), "The taint's key; empty matches all."),
  operator: opt(z.enum(["Exists", "Equal"]), "How to compare the value."),
  value: opt(z.string(), "The taint's value."),
  effect: opt(z.string(), "The taint's effect; empty matches all."),
  tolerationSeconds: opt(z.int(), "How long to stay after a NoExecute taint appears."),
});

export const jobPolicy = z.object({
  activeDeadlineSeconds: opt(between(1), "How long a Job may run. Default 3600."),
  lockTimeoutSeconds: opt(between(0), "How long a Job waits for the state lock. Default 300."),
  successfulJobsHistoryLimit: opt(between(0), "Successful Jobs to keep per operation. Default 3."),
  failedJobsHistoryLimit: opt(between(0), "Failed Jobs to keep per operation. Default 3."),
  serviceAccountName: opt(
    objectName,
    "Run as this ServiceAccount, which must be labelled captf.io/runner=true. Objects that share one can reach each other's state.",
  ),
  serviceAccountAnnotations: opt(stringMap, "Annotations for the object's own ServiceAccount, for workload identity."),
  imagePullSecrets: opt(z.array(nameRef).max(32), "Secrets for pulling the images."),
  resources: opt(
    z.object({
      requests: opt(quantities, "What the container is guaranteed."),
      limits: opt(quantities, "What the container may not exceed."),
      claims: opt(
        z
          .array(
            z.object({
              name: text(63)
                .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/)
                .describe("A ResourceClaim in the namespace."),
              request: opt(text(63), "One of its requests. Default: all."),
            }),
          )
          .max(32)
          .meta(LIST_BY_NAME),
        "Devices for the container.",
      ),
    }),
    "Resources of the module's container. Default: 250m and 512Mi requested, 2Gi limit.",
  ),
  env: opt(z.array(envVar).max(128), "Further environment variables for the runtime."),
  caBundleRef: opt(nameRef, "A ConfigMap of PEM certificates that the runtime and its providers also trust."),
  securityContext: opt(securityContext, "Changes to the containers' security context."),
  podSecurityContext: opt(podSecurityContext, "Changes to the pod's security context."),
  podLabels: opt(stringMap, "Further labels for the pod."),
  podAnnotations: opt(stringMap, "Further annotations for the pod."),
  priorityClassName: opt(objectName, "The pod's PriorityClass."),
  nodeSelector: opt(stringMap, "Labels that the node must have."),
  tolerations: opt(z.array(toleration).max(64), "Taints that the pod tolerates."),
});

export type JobPolicy = z.infer<typeof jobPolicy>;
