import { z } from "zod";
import type { CelRule } from "./fields.ts";
import {
  between,
  conditions,
  count,
  labelSelector,
  nameRef,
  objectName,
  opt,
  text,
  time,
  withRules,
} from "./fields.ts";
import { jobPolicy } from "./jobs.ts";

const DURATION = /^([0-9]+([.][0-9]+)?(ms|s|m|h))+$/;

const ONE_REFERENCE = "a yamlFrom entry needs exactly one of configMapRef and secretRef";
const names = z.array(text(253)).max(100);

const command = z.object({
  args: z.array(z.string()).min(1).describe("The program and its arguments. No shell reads them."),
  dir: opt(z.string(), "The working directory. Default: that of the image, or of the file on a workstation."),
  env: opt(z.array(z.string().regex(/^[^=]+=/)), "Further variables, each as NAME=value."),
});

const switchKey = z.object({
  name: objectName.describe("The ConfigMap."),
  key: text(253).describe("The key that holds true to disable, or false."),
});

const pattern = (of: string): z.ZodOptional<z.ZodString> =>
  opt(z.string().max(512), `Matches a part of the ${of}, in any letter case.`);

const imageLocator = z.object({
  objectSelector: z
    .object({
      apiVersionRegexp: pattern("apiVersion"),
      kindRegexp: pattern("kind"),
      nameRegexp: pattern("name"),
      namespaceRegexp: pattern("namespace"),
    })
    .describe("The objects to look in, by RE2 expressions."),
  path: text(512).describe("Where the image is, in kubectl's JSONPath, such as {.spec.image}."),
  object: opt(
    z.object({
      repoField: text(253).describe("The field that holds the repository."),
      tagField: text(253).describe("The field that holds the tag."),
    }),
    "Set when the path leads to an object and not to a string.",
  ),
});

const forward = z.object({
  containerPort: between(1, 65535).describe("The pod's port."),
  localPort: opt(between(0, 65535), "The workstation's port. 0, the default, picks a free one."),
  host: opt(z.string().max(253), "The address to listen on. Any but a loopback one needs a flag of ctl."),
  name: opt(z.string().max(253), "What to call it."),
  path: opt(z.string().max(2048), "The path of the link that is shown."),
});

const yamlSource = withRules(
  z.object({
    configMapRef: opt(nameRef, "A ConfigMap labelled addons.captf.io/source=true."),
    secretRef: opt(nameRef, "A Secret with that label. Only the kinds and names of its objects are shown."),
    key: opt(text(253), "The key to read. Default: all, in the order of their names."),
  }),
  ["has(self.configMapRef) != has(self.secretRef)", ONE_REFERENCE],
).refine(({ configMapRef, secretRef }) => !configMapRef !== !secretRef, ONE_REFERENCE);

/** What an add-on is, wherever it runs. */
export const applySpec = z.object({
  yaml: opt(z.string(), "The manifests."),
  yamlFrom: opt(z.array(yamlSource).max(32), "Further manifests, in the same namespace. A change applies again."),
  substitute: opt(z.boolean(), "Put the values of the Cluster and its exports into the manifests and commands."),
  dependsOn: opt(
    z.array(nameRef).max(32),
    "Add-ons of the same cluster, or their sets. They must be ready first, and are removed last.",
  ),
  applyCmd: opt(command, "A command that applies, and prints the YAML of what it applied. It must be safe to repeat."),
  deleteCmd: opt(command, "A command that removes the add-on, in place of deleting what was applied."),
  timeout: opt(z.string().max(32).regex(DURATION), "How long an apply or a removal may take. Default 30s."),
  imageMaps: opt(z.array(objectName).max(100), "The ImageMaps that must resolve first. A new image applies again."),
  imageLocators: opt(z.array(imageLocator).max(100), "Where images are, beyond the containers of built-in kinds."),
  discoveryStrategy: opt(
    z.enum(["", "default", "selectors-only"]),
    "selectors-only finds pods by extraSelectors alone.",
  ),
  kubernetesDiscoveryTemplateSpec: opt(
    z.object({
      extraSelectors: opt(z.array(labelSelector).max(100), "Pods that count though nothing applied owns them."),
    }),
    "How pods are found, beyond their owner references.",
  ),
  podLogStreamTemplateSpec: opt(
    z.object({
      sinceTime: opt(time, "Show only what was logged after this."),
      onlyContainers: opt(names, "Show only these containers."),
      ignoreContainers: opt(names, "Show all but these containers."),
    }),
    "Which logs ctl streams.",
  ),
  portForwardTemplateSpec: opt(
    z.object({ forwards: z.array(forward).min(1).max(100).describe("The ports.") }),
    "What ctl forwards, to the newest running pod.",
  ),
  restartOn: opt(
    z.object({
      fileWatches: opt(names, "FileWatch documents. Only a workstation has those."),
      uiButtons: opt(names, "Names for captf ctl addon trigger, and keys on a workstation."),
    }),
    "What applies again though nothing has changed.",
  ),
  disableSource: opt(
    z.object({
      configMap: opt(switchKey, "Disables it."),
      everyConfigMap: opt(z.array(switchKey).max(20), "Disables it when all of them say so."),
    }),
    "ConfigMaps in the same namespace that switch the add-on off, which removes what it applied.",
  ),
});

export const ONE_SOURCE = "set exactly one of yaml and applyCmd; yamlFrom counts as yaml";

const managedSpec = z.object({
  ...applySpec.shape,
  commandImage: opt(text(512), "The image that applyCmd and deleteCmd run in."),
  jobs: opt(
    jobPolicy.pick({
      imagePullSecrets: true,
      resources: true,
      nodeSelector: true,
      tolerations: true,
      priorityClassName: true,
      podLabels: true,
      podAnnotations: true,
    }),
    "How the commands' Jobs run.",
  ),
});

const SPEC_RULES: CelRule[] = [
  ["(size(self.?yaml.orValue('')) > 0 || size(self.?yamlFrom.orValue([])) > 0) != has(self.applyCmd)", ONE_SOURCE],
  [
    "has(self.commandImage) || !(has(self.applyCmd) || has(self.deleteCmd))",
    "applyCmd and deleteCmd run in a Job; name its image in commandImage",
  ],
];

export const addonTemplateSpec = withRules(managedSpec, ...SPEC_RULES);

export const addonSpec = withRules(
  z.object({
    clusterName: withRules(objectName, [
      "self == oldSelf",
      "clusterName cannot change; create another add-on for that cluster",
    ]).describe("The Cluster, in the same namespace, to apply to."),
    ...managedSpec.shape,
  }),
  ...SPEC_RULES,
);

export const addonStatus = z.object({
  observedGeneration: opt(count, "The generation that was last reconciled."),
  conditions,
  appliedInputHash: opt(
    z.string(),
    "A hash, in base64, of the spec, sources, images and values of the last apply, also if that failed.",
  ),
  revision: opt(z.string(), "The annotation addons.captf.io/revision that the conditions are about."),
  lastApplyStartTime: opt(time, "When the last apply that has ended began."),
  lastApplyTime: opt(time, "When it ended."),
  error: opt(z.string(), "Why it failed."),
  resultYAML: opt(
    z.string(),
    "What it applied, with UIDs and without the data of Secrets. Above 256 KiB, and for what came from a Secret or holds a sensitive value, only the identities.",
  ),
  disableStatus: opt(
    z.object({
      state: z.enum(["Enabled", "Disabled", "Error"]).describe("What the disableSource says."),
      disabled: z.boolean().describe("Whether the add-on is off. An Error leaves this as it was."),
      reason: z.string().describe("Why."),
      lastUpdateTime: time.describe("When this last changed."),
    }),
    "Whether the add-on is switched off.",
  ),
});

export const imageMapSpec = z.object({
  selector: text(512).describe("The repository whose references are replaced."),
  matchExact: opt(z.boolean(), "Replace only references that equal the selector, tag included."),
  image: opt(text(512), "An image for the manager to resolve to a digest, now and every --sync-period."),
  imagePullSecrets: opt(z.array(nameRef).max(16), "Logins for that."),
});

export const imageMapStatus = z.object({
  image: opt(text(1024), "What replaces the matches. Without spec.image, a pipeline sets it."),
  observedGeneration: opt(count, "The generation whose spec.image this came from."),
  conditions,
});
