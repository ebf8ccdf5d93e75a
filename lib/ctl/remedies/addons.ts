import { disableSources } from "../../addons/model/disable.ts";
import { ADDON, type Addon } from "../../api/addons.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { kubeconfigName } from "../../kinds/kubeconfig.ts";
import type { Suggester } from "../../term/suggest.ts";
import type { Cause } from "../cause.ts";
import { fixWith, inspectWith, type Remedy } from "./remedy.ts";

export function addonRemedies({ metadata, spec }: Addon, { reason, message }: Cause, suggest: Suggester): Remedy[] {
  const { ctl, kubectl } = suggest;
  const name = `kapp/${metadata.name}`;
  const merge = (of: string, body: object, ...flags: string[]): string =>
    kubectl("patch", of, ...flags, "--type=merge", "-p", JSON.stringify(body));
  const edit = fixWith("Fix the add-on, which is then tried again at once", kubectl("edit", name));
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
