import { disableSources } from "../../addons/model/disable.ts";
import type { AddonSet } from "../../api/addons.ts";
import { ADDON, type Addon } from "../../api/addons.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { kubeconfigName } from "../../kinds/kubeconfig.ts";
import type { Suggester } from "../../term/suggest.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import type { Cause } from "../cause.ts";
import { fixWith, inspectWith, type Remedy } from "./remedy.ts";

function sourceRemedies(message: string, { kubectl }: Suggester): Remedy[] {
  const [, kind = "", name = "<NAME>"] = /^The (\w+) (\S+) in yamlFrom/.exec(message) ?? [];
  const source = `${kind.toLowerCase()}/${name}`;
  return message.includes("lacks the label")
    ? [fixWith("Create it if it is missing, and label it", kubectl("label", source, `${ADDON.source}=true`))]
    : [fixWith("Put the manifests into it", kubectl("edit", source))];
}

export function addonSetRemedies(
  { metadata, status }: AddonSet,
  { reason, message }: Cause,
  suggest: Suggester,
): Remedy[] {
  const { kubectl } = suggest;
  const name = `kappset/${metadata.name}`;
  const [first] = status?.pendingClusters ?? [];
  const list = inspectWith(
    "See every cluster",
    kubectl("get", "kapp", "-l", `${ADDON.set}=${labelValue(metadata.name)}`),
  );
  const skip = kubectl("annotate", `kapp/${first?.addon}`, `${ANNOTATION.paused}=true`);
  const taken = /The KubernetesApply (\S+) exists.* label it (\S+)\.$/.exec(message);
  if (taken) return [fixWith("Hand it over", kubectl("label", "--overwrite", `kapp/${taken[1]}`, taken[2] ?? ""))];
  switch (reason) {
    case "RolloutStopped":
    case "RollingOut":
      return first?.addon
        ? [list, fixWith("If the fault is that cluster's own, let the rollout go on without it", skip)]
        : [list];
    case "SourceNotFound":
      return sourceRemedies(message, suggest);
    case "AddonRefused":
      return [fixWith("Fix the set", kubectl("edit", name))];
    case "Paused":
      return [fixWith("Resume it", kubectl("annotate", name, `${ANNOTATION.paused}-`))];
    default:
      return [list];
  }
}

export function addonRemedies({ metadata, spec }: Addon, { reason, message }: Cause, suggest: Suggester): Remedy[] {
  const { ctl, kubectl } = suggest;
  const name = `kapp/${metadata.name}`;
  const merge = (of: string, body: object, ...flags: string[]): string =>
    kubectl("patch", of, ...flags, "--type=merge", "-p", JSON.stringify(body));
  const set = metadata.labels?.[ADDON.set];
  const edit = set
    ? fixWith("Fix its set or the set's sources, and the fix comes here first", kubectl("edit", `kappset/${set}`))
    : fixWith("Fix the add-on, which is then tried again at once", kubectl("edit", name));
  const logs = kubectl("logs", "-l", `${ADDON.label}=${metadata.name}`, "--tail=-1");
  const log = spec.commandImage ? [inspectWith("Read the command's log", logs)] : [];
  const finalizers = metadata.finalizers?.filter((finalizer) => finalizer !== ADDON.finalizer);
  const release = merge(name, { metadata: { finalizers } });
  const letGo = metadata.deletionTimestamp
    ? [fixWith("Or remove its finalizer, and leave what it applied in the cluster", release)]
    : [];
  const kubeconfig = `secret/${kubeconfigName(spec.clusterName)}`;

  switch (reason) {
    case "ApplyFailed":
    case "RemoveFailed":
      return [...log, edit, ...letGo];
    case "SourceNotFound":
      return sourceRemedies(message, suggest);
    case "WaitingForDependency":
      return message.endsWith("to be ready.") ? [] : [edit];
    case "WaitingForDependents": {
      const dependent = /: ([a-z0-9.-]*[a-z0-9])/.exec(message)?.[1];
      return [fixWith("Unless that is under way, remove the first of them", kubectl("delete", `kapp/${dependent}`))];
    }
    case "OwnedElsewhere":
      return [inspectWith("See the cluster", ctl("explain", spec.clusterName)), ...letGo];
    case "WaitingForRollout":
      return set ? [inspectWith("See where the rollout stands", ctl("explain", `kappset/${set}`))] : [];
    case "DependencyCycle":
    case "JobCannotStart":
      return [edit, ...letGo];
    case "KubeconfigInvalid":
      return [fixWith("Put inline credentials in the kubeconfig", kubectl("edit", kubeconfig)), ...letGo];
    case "TargetUnreachable":
    case "PodsUnknown":
      return [
        inspectWith("See whether the cluster's machines are up", ctl("status", spec.clusterName)),
        fixWith("If they are, fix the kubeconfig", kubectl("edit", kubeconfig)),
        ...letGo,
      ];
    case "DisableSourceInvalid": {
      const configMap = /ConfigMap (\S+?)(?: |\.$)/.exec(message)?.[1] ?? "<NAME>";
      const keys = disableSources(spec).filter((source) => source.name === configMap);
      const create = kubectl("create", "configmap", configMap, ...keys.map(({ key }) => `--from-literal=${key}=false`));
      if (message.includes("does not exist")) return [fixWith("Create it", create)];
      return [fixWith("Set the key to true or false", kubectl("edit", `configmap/${configMap}`))];
    }
    case "WaitingForImages": {
      const map = `imagemap/${/ImageMap (\S+)/.exec(message)?.[1] ?? "<NAME>"}`;
      const set = merge(map, { status: { image: "<IMAGE>" } }, "--subresource=status");
      return [
        inspectWith("See the ImageMap", kubectl("describe", map)),
        fixWith("Unless a pipeline will, set its image", set),
      ];
    }
    case "Paused": {
      const own = metadata.annotations?.[ANNOTATION.paused] !== undefined;
      const resume = own ? kubectl("annotate", name, `${ANNOTATION.paused}-`) : ctl("resume", spec.clusterName);
      return [fixWith("Unless a move is under way, resume it", resume)];
    }
    case "PodsNotReady":
      return [inspectWith("Follow its pods", ctl("addon", "attach", metadata.name))];
    case "ObjectDeleted":
    case "WaitingForJobSlot":
      return [];
    case "NotObserved":
      return [inspectWith("If this lasts, check that a manager runs", ctl("doctor"))];
    default:
      return letGo;
  }
}
