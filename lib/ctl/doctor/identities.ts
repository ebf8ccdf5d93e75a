import { type Identity, identities } from "../../api/kinds.ts";
import { secrets } from "../../kube/builtin.ts";
import { hasCode, ignoring } from "../../kube/errors.ts";
import { keyOf } from "../../kube/resource.ts";
import { counted } from "../../term/layout.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import type { Target } from "../refs.ts";
import { asUnknown, type Finding, orOk, problem, some } from "./finding.ts";
import type { Survey } from "./survey.ts";

/** Someone who may not read the Secret gets the manager's word for it. */
async function judgeSecret({ kube, suggest }: Ctl, { spec, status }: Identity, subject: string): Promise<Finding[]> {
  const ref = spec?.secretRef;
  if (!ref) return [];
  const there = suggest("").in(ref.namespace);
  const command = there.kubectl("create", "secret", "generic", ref.name, "--from-env-file=<FILE>");
  const absent = [problem("fail", `Its Secret ${keyOf(ref)} does not exist.`, { does: "Create it", command }, subject)];
  try {
    const secret = await kube.get(secrets, ref);
    if (!secret) return absent;
    if (Object.keys(secret.data ?? {}).length > 0) return [];
    const next = { does: "Put the credentials in it", command: there.kubectl("edit", `secret/${ref.name}`) };
    return [problem("warn", `Its Secret ${keyOf(ref)} has no keys.`, next, subject)];
  } catch (error) {
    const reason = hasCode(error, 403) && conditionOf(status, "Ready")?.reason;
    if (reason === "SecretFound") return [];
    return reason === "SecretNotFound" ? absent : asUnknown("Its Secret was not seen", subject)(error);
  }
}

async function judgeIdentity(ctl: Ctl, identity: Identity): Promise<Finding[]> {
  const { metadata, spec } = identity;
  const subject = `identity/${metadata.name}`;
  const findings = await judgeSecret(ctl, identity, subject);
  if (metadata.deletionTimestamp) {
    const next = { does: "Point what uses it at another identity, or finish deleting that" };
    findings.push(problem("warn", "It is being deleted.", next, subject));
  }
  if (!spec?.allowedNamespaces?.selector && !spec?.allowedNamespaces?.list?.length) {
    const command = ctl.suggest("").kubectl("edit", `terraformclusteridentity/${metadata.name}`);
    findings.push(problem("warn", "No namespace may use it.", { does: "Set allowedNamespaces", command }, subject));
  }
  return findings;
}

/** Objects whose identity is missing or closed to them, one finding for each cause. */
function refusals(survey: Survey, targets: Target[], reasons: string[]): Finding[] {
  const causeOf = ({ object }: Target): string | undefined => {
    const found = conditionOf(object.status, "IdentityAllowed");
    return found && reasons.includes(found.reason) ? found.message : undefined;
  };
  return [...Map.groupBy(targets, causeOf)].flatMap(([message, stopped]) => {
    const names = some(stopped.map((target) => survey.nameOf(target)));
    return message && stopped[0]
      ? [problem("fail", `No Job starts for ${names}. ${message}`, survey.explain(stopped[0]))]
      : [];
  });
}

function concerns({ metadata, spec, status }: Identity, namespace: string, targets: Target[]): boolean {
  return (
    [...(spec?.allowedNamespaces?.list ?? []), ...(status?.namespaces ?? [])].includes(namespace) ||
    targets.some(({ object }) => object.spec.identityRef?.name === metadata.name)
  );
}

export async function checkIdentities(survey: Survey): Promise<Finding[]> {
  const { ctl, namespace } = survey;
  const targets = await survey.targets();
  const closed = ["IdentityNotFound", "NamespaceNotAllowed"];
  let all: Identity[];
  try {
    all = (await ctl.kube.list(identities, {}).catch(ignoring(404)))?.items ?? [];
  } catch (error) {
    return [...refusals(survey, targets, [...closed, "SecretNotFound"]), ...asUnknown("Not checked")(error)];
  }
  const own = all.filter((identity) => !namespace || concerns(identity, namespace, targets));
  const findings = refusals(survey, targets, closed);
  for (const identity of own) findings.push(...(await judgeIdentity(ctl, identity)));
  const named = own.filter(({ spec }) => spec?.secretRef).length;
  const fine = `${some(own.map(({ metadata }) => metadata.name))} can be used, with ${counted(named, "Secret")} in place.`;
  return orOk(findings, own.length > 0 ? fine : "There is no identity.");
}
