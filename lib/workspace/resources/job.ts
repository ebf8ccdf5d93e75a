import { ANNOTATION, LABEL, POD_NAME_ENV } from "../../api/keys.ts";
import { API_VERSION, type TerraformObject } from "../../api/kinds.ts";
import type { JobPolicy } from "../../api/schemas/jobs.ts";
import type { Container, Job, Secret, Volume } from "../../kube/builtin.ts";
import type { ObjectMeta, Resource } from "../../kube/resource.ts";
import type { Run } from "../record/format.ts";
import { SOURCE_CONTAINER } from "../run/outcome.ts";
import type { ManagerSettings } from "../settings.ts";
import type { WorkspaceRef } from "./names.ts";
import { type OwnedMeta, ownedMeta, runnerName } from "./names.ts";
import { BIN_DIR, LOADER, MANAGER_IMAGE_PATHS, POD_PATHS } from "./pod-paths.ts";

export const GRACE_SECONDS = 600;
export const DEFAULT_DEADLINE_SECONDS = 3600;
const USER = 65532;
const CA_DIR = "/captf/ca";

type RunnerSettings = Pick<ManagerSettings, "runnerImage" | "runnerImageVolume">;

interface ModuleJobOptions {
  owner: WorkspaceRef;
  object: TerraformObject;
  run: Run;
  jobs: JobPolicy;
  settings: RunnerSettings;
  /** The Secret with the credentials, unless the identity has none. */
  mirror?: string;
  /** The Secrets of the backup to restore, in order. */
  backup?: string[];
}

/** The metadata that a run's Job, Secret and Lease share. */
export function runMeta(owner: WorkspaceRef, name: string, run: Run): OwnedMeta {
  return ownedMeta(owner, name, {
    labels: { [LABEL.op]: run.op, [LABEL.attempt]: String(run.attempt) },
    annotations: { [ANNOTATION.runInfo]: JSON.stringify(run) },
  });
}

/** What any Job that runs `captf runner` in someone's image is made from. */
export interface RunnerJobOptions {
  /** Its name is also that of the Job's own Secret. */
  metadata: ObjectMeta;
  image: string;
  imagePullPolicy?: string;
  settings: RunnerSettings;
  jobs: JobPolicy;
  graceSeconds: number;
  /** For the runner, beyond the paths. */
  flags?: string[];
  /** Left out, it is the image's. */
  workingDir?: string;
  /** The pod gets no token of its ServiceAccount for the API server. */
  withoutToken?: boolean;
  mirror?: string;
  backup?: string[];
}

interface Mount {
  path: string;
  volume: Volume;
  writable?: boolean;
}

function mountsOf({ metadata, jobs, settings, mirror, backup = [] }: RunnerJobOptions): Mount[] {
  const secret = (name: string, secretName: string): Volume => ({ name, secret: { secretName, defaultMode: 0o440 } });
  const bin = settings.runnerImageVolume ? { image: { reference: settings.runnerImage } } : { emptyDir: {} };
  return [
    { path: BIN_DIR, volume: { name: "bin", ...bin } },
    { path: POD_PATHS.work, volume: { name: "work", emptyDir: {} }, writable: true },
    { path: "/tmp", volume: { name: "tmp", emptyDir: {} }, writable: true },
    { path: POD_PATHS.config, volume: secret("config", metadata.name) },
    ...(mirror ? [{ path: POD_PATHS.credentials, volume: secret("credentials", mirror) }] : []),
    ...backup.map((part, index) => ({ path: `${POD_PATHS.backup}/${index}`, volume: secret(`backup-${index}`, part) })),
    ...(jobs.caBundleRef ? [{ path: CA_DIR, volume: { name: "ca", configMap: jobs.caBundleRef } }] : []),
  ];
}

/** The runner brings its own loader and libc, since the module's image may have another libc, or none. */
function runnerCommand({ runnerImageVolume }: RunnerSettings): string[] {
  const { libraries, binary } = runnerImageVolume ? MANAGER_IMAGE_PATHS : { libraries: "", binary: "/captf" };
  return [`${BIN_DIR}${libraries}/${LOADER}`, "--library-path", BIN_DIR + libraries, BIN_DIR + binary];
}

function containersOf(options: RunnerJobOptions, mounts: Mount[]): { init: Container; source: Container } {
  const { image, imagePullPolicy = "IfNotPresent", flags = [], workingDir, jobs, settings, mirror } = options;
  const securityContext = {
    readOnlyRootFilesystem: true,
    ...jobs.securityContext,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
  };
  // Both containers ask for the same: a quota needs each to ask, and a pod costs only the larger of the two.
  const resources = (jobs.resources ?? {
    requests: { cpu: "250m", memory: "512Mi" },
    limits: { memory: "2Gi" },
  }) as Container["resources"];
  // The binary obeys these two, and an image or a credentials Secret might set them.
  const neutralBunEnv = ["BUN_OPTIONS", "BUN_BE_BUN"].map((name) => ({ name, value: "" }));
  return {
    init: {
      name: "runner",
      image: settings.runnerImage,
      args: ["runner", `--install=${BIN_DIR}`],
      env: neutralBunEnv,
      volumeMounts: [{ name: "bin", mountPath: BIN_DIR }],
      securityContext,
      resources: { ...resources, claims: undefined },
    },
    source: {
      name: SOURCE_CONTAINER,
      image,
      imagePullPolicy,
      command: runnerCommand(settings),
      args: ["runner", ...Object.entries(POD_PATHS).map(([flag, path]) => `--${flag}=${path}`), ...flags],
      workingDir,
      envFrom: mirror ? [{ secretRef: { name: mirror } }] : undefined,
      env: [
        ...(jobs.caBundleRef ? [{ name: "SSL_CERT_DIR", value: `${CA_DIR}:/etc/ssl/certs` }] : []),
        ...(jobs.env ?? []),
        ...neutralBunEnv,
        { name: POD_NAME_ENV, valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
      ],
      volumeMounts: mounts.map(({ path, volume, writable }) => ({
        name: volume.name,
        mountPath: path,
        readOnly: !writable,
      })),
      securityContext,
      resources,
    },
  };
}

export function jobSecret(metadata: ObjectMeta, files: Record<string, string>): Secret {
  const data = Object.entries(files).map(([name, text]) => [name, Buffer.from(text).toString("base64")]);
  return { metadata, type: "Opaque", data: Object.fromEntries(data) };
}

/** It does not block, or foreground deletion would wait for a Job that waits for the finalizer. */
export function controllerReference(
  { apiVersion, kind }: Omit<Resource<unknown>, "plural">,
  { name, uid = "" }: ObjectMeta,
): ObjectMeta["ownerReferences"] {
  return [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: false }];
}

export function runnerJob(options: RunnerJobOptions): Job {
  const { metadata, jobs, settings } = options;
  const mounts = mountsOf(options);
  const { init, source } = containersOf(options, mounts);
  return {
    metadata,
    spec: {
      backoffLimit: 0,
      activeDeadlineSeconds: jobs.activeDeadlineSeconds ?? DEFAULT_DEADLINE_SECONDS,
      podReplacementPolicy: "Failed",
      template: {
        metadata: {
          labels: { ...jobs.podLabels, ...metadata.labels },
          annotations: {
            "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
            "karpenter.sh/do-not-disrupt": "true",
            ...jobs.podAnnotations,
          },
        },
        spec: {
          restartPolicy: "Never",
          terminationGracePeriodSeconds: options.graceSeconds,
          serviceAccountName: jobs.serviceAccountName,
          automountServiceAccountToken: !options.withoutToken,
          enableServiceLinks: false,
          imagePullSecrets: jobs.imagePullSecrets,
          priorityClassName: jobs.priorityClassName,
          nodeSelector: jobs.nodeSelector,
          tolerations: jobs.tolerations,
          securityContext: {
            runAsNonRoot: true,
            runAsUser: USER,
            runAsGroup: USER,
            fsGroup: USER,
            seccompProfile: { type: "RuntimeDefault" },
            ...jobs.podSecurityContext,
          },
          // The API server refuses a container's claim that its pod does not have.
          resourceClaims: jobs.resources?.claims?.map(({ name }) => ({ name, resourceClaimName: name })),
          initContainers: settings.runnerImageVolume ? undefined : [init],
          containers: [source],
          volumes: mounts.map(({ volume }) => volume),
        },
      },
    },
  };
}

export function buildJob({ owner, object, run, jobs, ...rest }: ModuleJobOptions): Job {
  return runnerJob({
    ...rest,
    metadata: {
      ...runMeta(owner, run.job, run),
      ownerReferences: controllerReference({ apiVersion: API_VERSION, kind: owner.kind }, object.metadata),
    },
    image: run.image,
    imagePullPolicy: object.spec.source.imagePullPolicy,
    jobs: { ...jobs, serviceAccountName: jobs.serviceAccountName ?? runnerName(owner) },
    graceSeconds: GRACE_SECONDS,
    workingDir: POD_PATHS.work,
  });
}
