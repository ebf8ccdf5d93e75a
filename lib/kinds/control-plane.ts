import { z } from "zod";
import { isCheck } from "../api/contract.ts";
import type { TerraformControlPlane } from "../api/schemas/control-plane.ts";
import { controlPlaneKind, KUBERNETES_VERSION } from "../api/schemas/control-plane.ts";
import type { Condition, ReasonOf } from "../catalog/conditions.ts";
import { newCondition } from "../catalog/conditions.ts";
import { timestamp } from "../encoding/text.ts";
import { memoize } from "../io/memoize.ts";
import { lastSampledAt } from "../workspace/decide/schedule.ts";
import { ownState, wasProvisioned } from "../workspace/decide/state.ts";
import { outputsTrusted } from "../workspace/outputs/read.ts";
import { invalidOutput, OUTPUTS_VALID, validateOutputs } from "../workspace/outputs/validate.ts";
import type { OutputFacts, Snapshot } from "../workspace/snapshot.ts";
import { conditionOf } from "../workspace/status/conditions.ts";
import type { KindOutputs, KindStatus, ParsedOutputs } from "../workspace/workspace.ts";
import type { AdapterStatus, KindAdapter } from "./adapter.ts";
import { clusters } from "./capi.ts";
import { completeEndpoint, endpointCondition, endpointOutput, endpointSetEvent, networkInput } from "./endpoint.ts";
import { inlineTarget, KubeconfigRefused, kubeconfigName } from "./kubeconfig.ts";
import { deletionBlockedCondition, dependentsWait, refersTo } from "./owners.ts";
import starterModule from "./starters/controlplane.tf" with { type: "text" };
import { reportedVersion } from "./versions.ts";

/** The least time between two renewals, and the time after one that brought an expired kubeconfig. */
const RENEWAL_SECONDS = { least: 5, expired: 60 };

const outputs = z.object({
  control_plane_endpoint: endpointOutput,
  kubernetes_version: z.string().regex(KUBERNETES_VERSION, "it must be a version such as 1.34 or v1.34.3").nullish(),
  kubeconfig: z.string().nullish(),
  kubeconfig_expires_at: z.iso.datetime({ offset: true, error: "it must be a time in RFC 3339" }).nullish(),
});

const kubeconfigError = memoize(1, (kubeconfig: string): Condition | undefined => {
  try {
    inlineTarget(Buffer.from(kubeconfig));
    return undefined;
  } catch (error) {
    // A parser's message may quote the text, which has the credentials.
    return invalidOutput(
      "kubeconfig",
      error instanceof KubeconfigRefused ? error.message : "it is not a kubeconfig with a current context",
    );
  }
});

/** Only an apply that has succeeded changes the version. */
function versionOf(facts: OutputFacts, given: string): string | undefined {
  const { object, record } = facts;
  if (!outputsTrusted(facts)) return record.memory.version;
  const { version: wanted }: TerraformControlPlane["spec"] = object.spec;
  const applied = facts.desired?.rendered?.hash === ownState(facts)?.inputsHash;
  return reportedVersion(given, applied ? wanted : record.memory.version);
}

function parseOutputs(values: Record<string, unknown>, facts: OutputFacts): KindOutputs {
  const { data, problem } = validateOutputs(outputs, values);
  if (problem) return { validity: problem };
  const { kubernetes_version: version, kubeconfig, kubeconfig_expires_at: expiry } = data;
  const endpoint = completeEndpoint(data.control_plane_endpoint);
  if (!endpoint || !version || !kubeconfig) {
    const name = !endpoint ? "control_plane_endpoint" : version ? "kubeconfig" : "kubernetes_version";
    return {
      validity: newCondition("OutputsValid", "OutputsPending", `Waiting for the module to set the output ${name}.`),
    };
  }
  const invalid = kubeconfigError(kubeconfig);
  if (invalid) return { validity: invalid };
  const expiresAt = expiry ? Date.parse(expiry) : undefined;
  const { spec }: TerraformControlPlane = facts.object;
  return {
    validity: OUTPUTS_VALID,
    status: {
      version: versionOf(facts, version),
      kubeconfigExpiresAt: expiresAt === undefined ? undefined : timestamp(expiresAt),
    },
    secret: { type: "cluster.x-k8s.io/secret", data: { value: Buffer.from(kubeconfig).toString("base64") }, expiresAt },
    writeBack: spec.controlPlaneEndpoint?.host
      ? undefined
      : { spec: { controlPlaneEndpoint: endpoint }, event: endpointSetEvent(endpoint) },
  };
}

/** Halfway between the run that brought the kubeconfig and its expiry, which leaves time for retries. */
function renewal({ record }: Snapshot, expiresAt: string): KindStatus["refresh"] {
  const lifetime = (Date.parse(expiresAt) - (lastSampledAt(record) ?? 0)) / 1000;
  // An apply can outlast the kubeconfig that it planned, and a restore brings back an old one.
  const justRenewed = record.last?.operation !== undefined && isCheck(record.last.operation);
  const overdue = justRenewed ? RENEWAL_SECONDS.expired : 0;
  const seconds = lifetime > 0 ? Math.max(RENEWAL_SECONDS.least, lifetime / 2) : overdue;
  return { reason: "KubeconfigRenewalDue", seconds, urgent: true };
}

function kubeconfigCondition({ outputSecret: name, storedSecrets, now }: Snapshot, expiresAt?: string): Condition {
  const storedSecret = storedSecrets?.get(name ?? "");
  const condition = (reason: ReasonOf<"KubeconfigAvailable">, message: string): Condition =>
    newCondition("KubeconfigAvailable", reason, message);
  if (storedSecret && !storedSecret.owned)
    return condition(
      "KubeconfigSecretConflict",
      `The Secret ${name} exists, and was not made by CAPTF for this object. Delete it, to have the module's kubeconfig stored there.`,
    );
  if (expiresAt && Date.parse(expiresAt) <= now)
    return condition(
      "KubeconfigExpired",
      `The kubeconfig expired at ${expiresAt}, and no refresh has brought a new one.`,
    );
  return storedSecret
    ? condition("KubeconfigAvailable", `The Secret ${name} has the kubeconfig.`)
    : condition("WaitingForKubeconfig", "Waiting for the module to set the output kubeconfig.");
}

/** What Cluster API shows as ControlPlaneAvailable. */
function availableCondition(health: Condition | undefined, kubeconfig: Condition): Condition {
  if (kubeconfig.status !== "True") return newCondition("Available", "NotAvailable", kubeconfig.message);
  return health?.status === "False"
    ? newCondition("Available", "NotAvailable", health.message)
    : newCondition("Available", "Available", "The control plane is provisioned, and has a kubeconfig.");
}

function describe(snapshot: Snapshot, parsed: ParsedOutputs | undefined): AdapterStatus {
  const { spec, status }: TerraformControlPlane = snapshot.object;
  const current: TerraformControlPlane["status"] = parsed?.status ?? status;
  const { version = snapshot.record.memory.version, kubeconfigExpiresAt: expiresAt } = current ?? {};
  const provisioned = parsed?.provisioned ?? wasProvisioned(snapshot);
  const kubeconfig = kubeconfigCondition(snapshot, expiresAt);
  const initialized = status?.initialization?.controlPlaneInitialized || kubeconfig.status === "True";
  // Machines and pools go by this version, so it shows only when they may start.
  const shown = provisioned ? version : undefined;
  return {
    memory: { version },
    status: { externalManagedControlPlane: true, version: shown, versions: shown ? [{ version: shown }] : undefined },
    initialization: initialized ? { controlPlaneInitialized: true } : undefined,
    conditions: [
      availableCondition(parsed?.health ?? conditionOf(status, "InfrastructureHealthy"), kubeconfig),
      kubeconfig,
      endpointCondition(snapshot, completeEndpoint(spec.controlPlaneEndpoint), true),
      deletionBlockedCondition(snapshot),
    ],
    changesAt: expiresAt && Date.parse(expiresAt) > snapshot.now ? Date.parse(expiresAt) : undefined,
    refresh: expiresAt ? renewal(snapshot, expiresAt) : undefined,
  };
}

export const controlPlaneAdapter: KindAdapter = {
  ...controlPlaneKind,
  owner: clusters,
  ownerField: "controlPlaneRef",
  member: true,
  mutable: true,
  readyNeeds: ["KubeconfigAvailable"],
  starterModule,
  outputs: ["health", ...Object.keys(outputs.shape)],
  volatileOutputs: ["kubeconfig", "kubeconfig_expires_at"],
  outputSecret: kubeconfigName,
  inputValues: ({ object, cluster, member }) => ({
    captf_cluster_outputs: member?.exports ?? {},
    kubernetes_version: (object as TerraformControlPlane).spec.version,
    cluster_network: networkInput(cluster),
  }),
  parseOutputs,
  describe,
  deletionWait(object, owners) {
    const { owner } = owners;
    if (!owner || owner.metadata.deletionTimestamp || !refersTo(owner, controlPlaneAdapter, object))
      return dependentsWait(owners);
    const message = `Waiting for the Cluster ${owner.metadata.name} to be deleted. Delete it, if you mean to destroy its control plane.`;
    return { reason: "WaitingForOwnerDeletion", message };
  },
};
