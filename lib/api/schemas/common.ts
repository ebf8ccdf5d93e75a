import { z } from "zod";
import { ADDRESS_TYPES, DIGEST, ERROR_KINDS, OPERATIONS } from "../contract.ts";
import type { CelRule } from "./fields.ts";
import { between, conditions, count, freeForm, nameRef, opt, text, time, withRules } from "./fields.ts";
import { jobPolicy } from "./jobs.ts";
import { writeOutputsToSecret } from "./output-secret.ts";
import { MAX_LISTED_VERDICTS, policyVerdict } from "./policy.ts";

const HOST = "([a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?|[[][a-fA-F0-9:]+[]])(:[0-9]+)?";
const SEGMENT = "[a-z0-9]+(([.]|__?|-+)[a-z0-9]+)*";
const TAG = "[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,127}";

const source = z
  .object({
    image: withRules(text(512), [
      `self.matches('^(${HOST}/)?${SEGMENT}(/${SEGMENT})*(:${TAG})?(@(${DIGEST}))?$')`,
      "source.image is not an image reference; write it as registry/repository:tag or registry/repository@sha256:digest",
    ]).describe("The image that holds the module and its runtime."),
    imagePullPolicy: opt(z.enum(["Always", "IfNotPresent", "Never"]), "When to pull it. Default IfNotPresent."),
  })
  .describe("Where the module comes from.");

const variableSource = withRules(
  z.object({
    configMapRef: opt(nameRef, "A ConfigMap labelled captf.io/variables=true."),
    secretRef: opt(nameRef, "A Secret labelled captf.io/variables=true. Its variables are sensitive."),
    optional: opt(z.boolean(), "Go on without the source when it does not exist."),
    format: opt(z.enum(["String", "JSON"]), "How to read each value. Default String."),
  }),
  [
    "has(self.configMapRef) != has(self.secretRef)",
    "a variablesFrom entry needs exactly one of configMapRef and secretRef",
  ],
);

const deletionPolicy = z.enum(["Destroy", "Retain"]);

export const applyPolicy = z.enum(["Automatic", "Manual"]);

const driftSchedule = z.object({
  intervalSeconds: opt(between(0), "Seconds between drift checks; 0 turns them off. Default: the manager's interval."),
});

export const driftAction = opt(z.enum(["Report", "Remediate"]), "What to do about drift. Default Report.");

export const commonSpec = z.object({
  source,
  identityRef: opt(nameRef, "The TerraformClusterIdentity to run with. Default: the cluster's."),
  variables: opt(
    freeForm.meta({ maxProperties: 256 }),
    "Values for the module's own variables. They win over variablesFrom.",
  ),
  variablesFrom: opt(
    z.array(variableSource).max(16),
    "Sources of variables, one variable per key. A later source wins.",
  ),
  jobs: opt(jobPolicy, "How this object's Jobs run."),
  drift: opt(driftSchedule, "Drift checks."),
  deletionPolicy: opt(deletionPolicy, "Whether deleting the object destroys its infrastructure. Default Destroy."),
  adoptRetainedState: opt(z.boolean(), "Take over the state that an earlier object of this name retained."),
});

/** The fields that a cluster and a control plane have because they apply new inputs again. */
export const mutableSpecFields = {
  applyPolicy: opt(applyPolicy, "Manual makes every change wait for approval. Default Automatic."),
  drift: opt(driftSchedule.extend({ action: driftAction }), "Drift checks."),
  writeOutputsToSecret,
};

export const remediation = z.object({
  annotateMachine: opt(z.boolean(), "Ask Cluster API to replace an unhealthy instance. Default false."),
  unhealthyThreshold: opt(between(1, 100), "Unhealthy samples in a row before asking. Default 3."),
  healthCheckIntervalSeconds: opt(between(60, 86400), "Seconds between health samples. Default 300."),
});

export const membershipRefreshInterval = between(15, 86400);

export const memberDefaults = z.object({
  identityRef: opt(nameRef, "Their identity. Default: the cluster's own."),
  jobs: opt(jobPolicy, "How their Jobs run. env merges by name and imagePullSecrets add up."),
  drift: opt(
    driftSchedule.extend({ action: driftAction.describe("What pools do about drift. Default Report.") }),
    "Their drift checks.",
  ),
  remediation: opt(remediation, "Fills each field of remediation that a machine leaves unset."),
  membershipRefreshIntervalSeconds: opt(membershipRefreshInterval, "For pools that set none. Default 60."),
  deletionPolicy: opt(deletionPolicy, "Their deletion policy."),
});

const operation = opt(z.enum(OPERATIONS), "The operation.");

export const MAX_LISTED_RESOURCES = 50;

export const changeCounts = z.object({
  add: opt(count, "Resources to create."),
  change: opt(count, "Resources to update in place."),
  destroy: opt(count, "Resources to delete."),
  resources: opt(z.array(z.string()).max(MAX_LISTED_RESOURCES), "The first of them, each as: address (action)."),
});

export const lastRun = z.object({
  job: opt(z.string(), "The Job's name."),
  operation,
  steps: opt(
    z.array(
      z.object({
        name: z.string().describe("The step."),
        exitCode: z.int().describe("How it ended; 0 is success."),
        durationMilliseconds: count.describe("How long it took."),
      }),
    ),
    "The steps that ran, in order.",
  ),
  error: opt(
    z.object({
      kind: opt(z.enum(ERROR_KINDS), "What stopped the run; unset when the runner left no result."),
      step: opt(z.string(), "The step that it stopped in."),
      summary: z.string().describe("The cause, with secrets masked."),
    }),
    "Why the run did not succeed.",
  ),
  drift: opt(changeCounts, "What a drift check found."),
});

const statusPlan = changeCounts.extend({
  planHash: z.string().describe("What an approval must name."),
  inputsHash: z.string().describe("The inputs that were planned, without the bootstrap data."),
  imageDigest: opt(z.string(), "The digest that made the plan, and that an approved apply runs."),
  changesHash: opt(
    z.string(),
    "Equal for plans with the same resources, actions and changed attributes. It covers no values.",
  ),
  job: z.string().describe("The Job that made the plan."),
  forget: opt(count, "Resources that leave the state and are not deleted."),
  recreate: opt(count, "Those of add that the state lists and the provider no longer finds."),
  unrecognized: opt(count, "Changes with an action that CAPTF does not know."),
  outputChanges: opt(count, "Outputs that change."),
  truncated: opt(z.boolean(), "Whether resources leaves some out."),
  verdicts: opt(
    z.array(policyVerdict).max(MAX_LISTED_VERDICTS),
    "What the rules of policies say of it, the most severe first.",
  ),
  createdAt: time.describe("When the plan was made."),
});

export const commonStatus = z.object({
  conditions,
  initialization: opt(
    z.object({ provisioned: opt(z.boolean(), "The infrastructure exists. Once true, it stays true.") }),
    "What Cluster API waits for.",
  ),
  observedGeneration: opt(count, "The generation that this status describes."),
  activeJob: opt(
    z.object({
      name: z.string().describe("The Job's name."),
      operation,
      attempt: opt(count, "One more than the failures of this operation since it last succeeded."),
      startTime: opt(time, "When it was started."),
    }),
    "The Job that is running.",
  ),
  lastRun: opt(lastRun, "The Job that ended last."),
  lastDriftCheck: opt(time, "When drift was last checked."),
  lastRefresh: opt(time, "When the state was last refreshed."),
  pendingRefreshes: opt(count, "Refreshes in a row that found the health pending."),
  observedStateSerial: opt(count, "The serial of the state that was last read."),
  stateSecretSuffix: opt(z.string(), "The secret_suffix under which the kubernetes backend finds the state."),
  source: opt(
    z.object({
      image: opt(z.string(), "The image reference."),
      imageDigest: opt(z.string(), "The digest that it resolved to."),
      runtimeVersion: opt(z.string(), "The version of Terraform or OpenTofu in it."),
    }),
    "The image of the recorded inputs.",
  ),
  plan: opt(statusPlan, "The plan that waits for approval."),
  deniedPlan: opt(
    statusPlan,
    "The plan that a policy denies, or that a rule could not be evaluated on. It cannot be approved.",
  ),
  stateBackups: opt(
    z.array(
      z.object({
        serial: count.describe("The state's serial."),
        takenAt: time.describe("When it was copied."),
        bytes: count.describe("Its compressed size."),
      }),
    ),
    "Backups of the state, newest first.",
  ),
});

export const providerID = text(512);

export const addresses = z
  .array(
    z.object({
      type: z.enum(ADDRESS_TYPES).describe("The kind of address."),
      address: text(256).describe("The address."),
    }),
  )
  .max(256);

export const apiEndpoint = z.object({
  host: opt(z.string().max(512), "The API server's name or address."),
  port: opt(between(0, 65535), "The API server's port."),
});

export const FIXED_ENDPOINT: CelRule = [
  "oldSelf.?controlPlaneEndpoint.?host.orValue('') == '' || (has(self.controlPlaneEndpoint) && self.controlPlaneEndpoint == oldSelf.controlPlaneEndpoint)",
  "controlPlaneEndpoint cannot change once it has a host; keep it, or create a new cluster",
];
