import { type Lease, leases } from "../../kube/builtin.ts";
import { keyOf } from "../../kube/resource.ts";
import { classifyLock } from "../../state/lock.ts";
import { span } from "../../term/layout.ts";
import { lockName } from "../../workspace/resources/names.ts";
import type { TargetObject } from "../refs.ts";
import type { DoctorContext } from "./context.ts";
import { asUnknown, type CheckResult, orOk, problemResult } from "./result.ts";

/** For this long, a lock from elsewhere is taken for a run on somebody's workstation. */
const LONGEST_RUN = 3_600_000;

async function checkLock(
  context: DoctorContext,
  target: TargetObject,
  lease: Lease | undefined,
): Promise<CheckResult[]> {
  const { kube, now, suggest } = context.ctl;
  const lock = await classifyLock(kube, target.ref, lease);
  if (lock.is === "free" || lock.is === "running") return [];
  const subject = context.nameOf(target);
  const command = suggest(target.ref.namespace).ctl("unlock", target.name);
  if (lock.is === "stale") {
    const next = { does: "Leave it to the next Job, or remove it", command };
    return [problemResult("warn", `The pod ${lock.who} has ended and left its lock.`, next, subject)];
  }
  const age = now() - Date.parse(lock.since ?? "");
  const message = `Locked by ${lock.who}${Number.isNaN(age) ? "" : ` for ${span(age)}`}, so no Job starts.`;
  const next = { does: "If that run is dead, remove its lock", command };
  return [problemResult(age < LONGEST_RUN ? "warn" : "fail", message, next, subject)];
}

export async function checkLocks(context: DoctorContext): Promise<CheckResult[]> {
  const targets = await context.targets();
  const held = new Map((await context.list(leases)).map((lease) => [keyOf(lease.metadata), lease]));
  const findings: CheckResult[] = [];
  for (const target of targets) {
    const lease = held.get(keyOf({ namespace: target.ref.namespace, name: lockName(target.ref) }));
    const unseen = asUnknown("The holder of its lock was not seen", context.nameOf(target));
    findings.push(...(await checkLock(context, target, lease).catch(unseen)));
  }
  return orOk(findings, "No state is locked, other than by a running Job.");
}
