import { type ObjectRef, objectRefOf } from "../../addons/model/objects.ts";
import { parseObjects } from "../../addons/parse.ts";
import { type Addon, addons } from "../../api/addons.ts";
import { kubeconfigName, workloadTarget } from "../../kinds/kubeconfig.ts";
import { secrets } from "../../kube/builtin.ts";
import { Informer } from "../../kube/informer.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import { counted } from "../../term/layout.ts";
import { UsageError } from "../../term/usage-error.ts";
import type { Ctl } from "../context.ts";
import { apiMessageOf } from "../errors.ts";
import { isMachineReadable } from "../print.ts";
import { findAddon } from "../refs.ts";
import { Attachment } from "./attachment.ts";
import { requireLoopback } from "./forwards.ts";
import { createAddonLogger } from "./logger.ts";
import { Notifier } from "./notifier.ts";

/** How soon a rotated kubeconfig is noticed, and a change by a user who may not watch. */
const POLL = 10_000;

async function workloadOf({ kube }: Ctl, { metadata: { namespace }, spec }: Addon): Promise<ApiTarget> {
  const name = kubeconfigName(spec.clusterName);
  const secret = await kube.get(secrets, { namespace, name });
  if (!secret) throw new Error(`there is no Secret ${name} yet; wait for the control plane of ${spec.clusterName}`);
  return workloadTarget(secret);
}

function describeProgress({ status }: Addon, objects: ObjectRef[] | undefined): string {
  if (status?.disableStatus?.disabled) return "It is disabled.";
  if (status?.error) return `The last apply failed: ${status.error}`;
  if (!objects) return "Waiting for it to be applied.";
  return `Following the pods of ${counted(objects.length, "object")}, applied at ${status?.lastApplyTime}.`;
}

/** Shows the logs and forwards the ports of an add-on that the manager applies, until it is gone or the signal aborts. */
export async function attachToAddon(ctl: Ctl, text: string, expose: boolean, signal: AbortSignal): Promise<undefined> {
  if (isMachineReadable(ctl)) throw new UsageError(`attach prints logs, and has no -o ${ctl.output}`);
  const { object: first } = await findAddon(ctl, text);
  const { namespace, name } = first.metadata;
  const logger = createAddonLogger(ctl, name);
  const attachment = new Attachment(logger);
  let objects: ObjectRef[] | undefined;
  let told = "";

  const take = async (addon: Addon): Promise<void> => {
    const { spec, status } = addon;
    if (!expose) requireLoopback(name, spec);
    const target = await workloadOf(ctl, addon);
    // A failed apply has no result, and the pods of the one before it still run.
    if (status?.disableStatus?.disabled) objects = undefined;
    else if (status?.resultYAML) objects = (await parseObjects(status.resultYAML)).map(objectRefOf);
    const news = describeProgress(addon, objects);
    if (news !== told) logger.info(news);
    told = news;
    if (objects) attachment.follow({ target, spec, objects });
    else attachment.stop();
  };

  await take(first);
  const notifier = new Notifier();
  const informer = new Informer(ctl.kube, addons, { namespace, fieldSelector: `metadata.name=${name}` });
  informer.onChange(() => notifier.notify());
  // The watch only wakes the loop, whose own read reports any failure.
  void informer.run(signal, () => {});
  for (await notifier.wait(signal, POLL); !signal.aborted; await notifier.wait(signal, POLL)) {
    try {
      const addon = await ctl.kube.get(addons, first.metadata);
      if (!addon) break;
      await take(addon);
    } catch (error) {
      logger.warn(apiMessageOf(error));
    }
  }
  if (!signal.aborted) logger.info("It is gone.");
  attachment.stop();
}
