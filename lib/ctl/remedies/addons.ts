import { disableSources } from "../../addons/model/disable.ts";
import { ADDON, type Addon } from "../../api/addons.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { kubeconfigName } from "../../kinds/kubeconfig.ts";
import type { Suggester } from "../../term/suggest.ts";
import type { Cause } from "../cause.ts";
import { fixWith, inspectWith, type Remedy } from "./remedy.ts";

export function addonRemedies({ metadata, spec }: Addon, { reason, message }: Cause, suggest: Suggester): Remedy[] {
  const name = `kapp/${metadata.name}`;
  const merge = (of: string, body: object, ...flags: string[]): string =>
    suggest.kubectl("patch", of, ...flags, "--type=merge", "-p", JSON.stringify(body));
  const edit = fixWith("Fix the add-on, which is then tried again at once", suggest.kubectl("edit", name));
  const log = spec.commandImage
    ? [
        inspectWith(
          "Read the command's log",
          suggest.kubectl("logs", "-l", `${ADDON.label}=${metadata.name}`, "--tail=-1"),
        ),
      ]
    : [];
  const finalizers = metadata.finalizers?.filter((finalizer) => finalizer !== ADDON.finalizer);
  const letGo = metadata.deletionTimestamp
    ? [
        fixWith(
          "Or remove its finalizer, and leave what it applied in the cluster",
          merge(name, { metadata: { finalizers } }),
        ),
      ]
    : [];
  const kubeconfig = `secret/${kubeconfigName(spec.clusterName)}`;

  switch (reason) {
    case "ApplyFailed":
    case "RemoveFailed":
      return [...log, edit, ...letGo];
    case "JobCannotStart":
      return [edit, ...letGo];
    case "KubeconfigInvalid":
      return [fixWith("Put inline credentials in the kubeconfig", suggest.kubectl("edit", kubeconfig)), ...letGo];
    case "TargetUnreachable":
    case "PodsUnknown":
      return [
        inspectWith("See whether the cluster's machines are up", suggest.ctl("status", spec.clusterName)),
        fixWith("If they are, fix the kubeconfig", suggest.kubectl("edit", kubeconfig)),
        ...letGo,
      ];
    case "DisableSourceInvalid": {
      const configMap = /ConfigMap (\S+?)(?: |\.$)/.exec(message)?.[1] ?? "<NAME>";
      const keys = disableSources(spec).filter((source) => source.name === configMap);
      const create = suggest.kubectl(
        "create",
        "configmap",
        configMap,
        ...keys.map(({ key }) => `--from-literal=${key}=false`),
      );
      return [
        message.includes("does not exist")
          ? fixWith("Create it", create)
          : fixWith("Set the key to true or false", suggest.kubectl("edit", `configmap/${configMap}`)),
      ];
    }
    case "WaitingForImages": {
      const map = `imagemap/${/ImageMap (\S+)/.exec(message)?.[1] ?? "<NAME>"}`;
      return [
        inspectWith("See the ImageMap", suggest.kubectl("describe", map)),
        fixWith(
          "Unless a pipeline will, set its image",
          merge(map, { status: { image: "<IMAGE>" } }, "--subresource=status"),
        ),
      ];
    }
    case "Paused": {
      const own = metadata.annotations?.[ANNOTATION.paused] !== undefined;
      return [
        fixWith(
          "Unless a move is under way, resume it",
          own ? suggest.kubectl("annotate", name, `${ANNOTATION.paused}-`) : suggest.ctl("resume", spec.clusterName),
        ),
      ];
    }
    case "PodsNotReady":
      return [inspectWith("Follow its pods", suggest.ctl("addon", "attach", metadata.name))];
    case "ObjectDeleted":
    case "WaitingForJobSlot":
      return [];
    case "NotObserved":
      return [inspectWith("If this lasts, check that a manager runs", suggest.ctl("doctor"))];
    default:
      return letGo;
  }
}
