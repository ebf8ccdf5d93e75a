import { type Identity, identityOf } from "../../addons/core/objects.ts";
import { kubeconfigName, tenantTarget } from "../../addons/kubeconfig.ts";
import { readObjects } from "../../addons/read.ts";
import { type Addon, addons } from "../../api/addons.ts";
import { secrets } from "../../kube/builtin.ts";
import { Informer } from "../../kube/informer.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import { counted } from "../../term/layout.ts";
import { UsageError } from "../../term/usage-error.ts";
import type { Ctl } from "../context.ts";
import { causeIn } from "../errors.ts";
import { isForPrograms } from "../print.ts";
import { Attachment } from "./attachment.ts";
import { Bell } from "./bell.ts";
import { findAddon } from "./find.ts";
import { refuseExposure } from "./forwards.ts";
import { Voice } from "./voice.ts";

/** How soon a rotated kubeconfig is noticed, and a change by a user who may not watch. */
const POLL = 10_000;

async function workloadOf({ kube }: Ctl, { metadata: { namespace }, spec }: Addon): Promise<ApiTarget> {
  const name = kubeconfigName(spec.clusterName);
  const secret = await kube.get(secrets, { namespace, name });
  if (!secret) throw new Error(`there is no Secret ${name} yet; wait for the control plane of ${spec.clusterName}`);
  return tenantTarget(secret);
}

function newsOf({ status }: Addon, objects: Identity[] | undefined): string {
  if (status?.disableStatus?.disabled) return "It is disabled.";
  if (status?.error) return `The last apply failed: ${status.error}`;
  if (!objects) return "Waiting for it to be applied.";
  return `Following the pods of ${counted(objects.length, "object")}, applied at ${status?.lastApplyTime}.`;
}

/** Shows the logs and forwards the ports of an add-on that the manager keeps, until it is gone or the signal aborts. */
export async function attach(ctl: Ctl, text: string, expose: boolean, signal: AbortSignal): Promise<undefined> {
  if (isForPrograms(ctl)) throw new UsageError(`attach prints logs, and has no -o ${ctl.output}`);
  const { object: first } = await findAddon(ctl, text);
  const { namespace, name } = first.metadata;
  const voice = new Voice(ctl, name);
  const attachment = new Attachment(voice);
  let objects: Identity[] | undefined;
  let told = "";

  const take = async (addon: Addon): Promise<void> => {
    const { spec, status } = addon;
    if (!expose) refuseExposure(name, spec);
    const target = await workloadOf(ctl, addon);
    // A failed apply has no result, and the pods of the one before it still run.
    if (status?.disableStatus?.disabled) objects = undefined;
    else if (status?.resultYAML) objects = (await readObjects(status.resultYAML)).map(identityOf);
    const news = newsOf(addon, objects);
    if (news !== told) voice.say(news);
    told = news;
    if (objects) attachment.follow({ target, spec, objects });
    else attachment.stop();
  };

  await take(first);
  const bell = new Bell();
  const informer = new Informer(ctl.kube, addons, { namespace, fieldSelector: `metadata.name=${name}` });
  informer.onChange(() => bell.ring());
  // The watch only says when to look, and the look reports any failure.
  void informer.run(signal, () => {});
  for (await bell.wait(signal, POLL); !signal.aborted; await bell.wait(signal, POLL)) {
    try {
      const addon = await ctl.kube.get(addons, first.metadata);
      if (!addon) break;
      await take(addon);
    } catch (error) {
      voice.warn(causeIn(error));
    }
  }
  if (!signal.aborted) voice.say("It is gone.");
  attachment.stop();
}
