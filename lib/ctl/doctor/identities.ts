import { type Identity, identities } from "../../api/kinds.ts";
import { secrets } from "../../kube/builtin.ts";
import { hasCode, ignoring } from "../../kube/errors.ts";
import { keyOf } from "../../kube/resource.ts";
import { counted } from "../../term/layout.ts";
import { credentialsIncomplete } from "../../workspace/decide/identity.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import type { TargetObject } from "../refs.ts";
import { listSome } from "../views/list.ts";
import type { DoctorContext } from "./context.ts";
import { asUnknown, type CheckResult, failResult, orOk, warnResult } from "./result.ts";

/** If the user may not read the Secret, the identity's status is used instead. */
async function checkSecret({ kube, suggest }: Ctl, identity: Identity, subject: string): Promise<CheckResult[]> {
  const { spec, status } = identity;
  const ref = spec?.secretRef;
  if (!ref) return [];
  const there = suggest("").in(ref.namespace);
  const command = there.kubectl("create", "secret", "generic", ref.name, "--from-env-file=<FILE>");
  const absent = [failResult(`Its Secret ${keyOf(ref)} does not exist.`, { does: "Create it", command }, subject)];
  const next = { does: "Put the credentials in it", command: there.kubectl("edit", `secret/${ref.name}`) };
  try {
    const secret = await kube.get(secrets, ref);
    if (!secret) return absent;
    const incomplete = credentialsIncomplete(identity, secret);
    if (incomplete) return [failResult(incomplete.message, next, subject)];
    if (Object.keys(secret.data ?? {}).length > 0) return [];
    return [warnResult(`Its Secret ${keyOf(ref)} has no keys.`, next, subject)];
  } catch (error) {
    const reason = hasCode(error, 403) && conditionOf(status, "Ready")?.reason;
    if (reason === "SecretFound") return [];
    if (reason === "CredentialsIncomplete") return [failResult("Its Secret lacks a required key.", next, subject)];
    return reason === "SecretNotFound" ? absent : asUnknown("Its Secret was not seen", subject)(error);
  }
}

async function checkIdentity(ctl: Ctl, identity: Identity): Promise<CheckResult[]> {
  const { metadata, spec } = identity;
  const subject = `identity/${metadata.name}`;
  const findings = await checkSecret(ctl, identity, subject);
  if (metadata.deletionTimestamp) {
    const next = { does: "Point what uses it at another identity, or finish deleting that" };
    findings.push(warnResult("It is being deleted.", next, subject));
  }
  if (!spec?.allowedNamespaces?.selector && !spec?.allowedNamespaces?.list?.length) {
    const command = ctl.suggest("").kubectl("edit", `terraformclusteridentity/${metadata.name}`);
    findings.push(warnResult("No namespace may use it.", { does: "Set allowedNamespaces", command }, subject));
  }
  return findings;
}

/** Objects whose identity is missing or does not allow their namespace, one finding for each cause. */
function blockedObjects(context: DoctorContext, targets: TargetObject[], reasons: string[]): CheckResult[] {
  const causeOf = ({ object }: TargetObject): string | undefined => {
    const found = conditionOf(object.status, "IdentityAllowed");
    return found && reasons.includes(found.reason) ? found.message : undefined;
  };
  return [...Map.groupBy(targets, causeOf)].flatMap(([message, own]) =>
    message && own[0]
      ? failResult(`No Job starts for ${context.namesOf(own)}. ${message}`, context.explain(own[0]))
      : [],
  );
}

function concerns({ metadata, spec, status }: Identity, namespace: string, targets: TargetObject[]): boolean {
  return (
    [...(spec?.allowedNamespaces?.list ?? []), ...(status?.namespaces ?? [])].includes(namespace) ||
    targets.some(({ object }) => object.spec.identityRef?.name === metadata.name)
  );
}

export async function checkIdentities(context: DoctorContext): Promise<CheckResult[]> {
  const { ctl, namespace } = context;
  const targets = await context.targets();
  const closed = ["IdentityNotFound", "NamespaceNotAllowed"];
  let all: Identity[];
  try {
    all = (await ctl.kube.list(identities, {}).catch(ignoring(404)))?.items ?? [];
  } catch (error) {
    return [
      ...blockedObjects(context, targets, [...closed, "SecretNotFound", "CredentialsIncomplete"]),
      ...asUnknown("Not checked")(error),
    ];
  }
  const own = all.filter((identity) => !namespace || concerns(identity, namespace, targets));
  const findings = blockedObjects(context, targets, closed);
  for (const identity of own) findings.push(...(await checkIdentity(ctl, identity)));
  const named = own.filter(({ spec }) => spec?.secretRef).length;
  const fine = `${listSome(own.map(({ metadata }) => metadata.name))} can be used, with ${counted(named, "Secret")} in place.`;
  return orOk(findings, own.length > 0 ? fine : "There is no identity.");
}
