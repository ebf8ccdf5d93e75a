import type { TerraformObject } from "../../api/kinds.ts";
import { type Lease, leases } from "../../kube/builtin.ts";
import { keyOf } from "../../kube/resource.ts";
import { MAX_STATE_BYTES, PART_BYTES } from "../../state/codec.ts";
import { classifyLock } from "../../state/lock.ts";
import { readState, stateFileOf } from "../../state/read.ts";
import { size, span } from "../../term/layout.ts";
import { lockName, MAX_PARTS } from "../../workspace/resources/names.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { TargetObject } from "../refs.ts";
import type { DoctorContext } from "./context.ts";
import { asUnknown, type CheckResult, failResult, orOk, warnResult } from "./result.ts";

const WARN = 0.75;
const FAIL = 0.9;
/** The highest ratio that deflate can reach. A state that is small enough when compressed need not be read. */
const BEST_RATIO = 1032;
/** The usual compression ratio of a state. The alert CAPTFStateNearLimit assumes the same. */
const USUAL_RATIO = 8;
const UNUSABLE = ["StateLost", "StateCorrupt", "StateInconsistent", "StateEncrypted"];
const SHRINK = {
  does: "Take large data out of the module: a run that crosses the limit loses track of what it created",
};

export function whyUnusable({ status }: TerraformObject): string | undefined {
  const found = conditionOf(status, "StateReadable");
  return found && UNUSABLE.includes(found.reason) ? found.message : undefined;
}

export function checkStateSize(raw: number, packed: number, subject: string): CheckResult[] {
  const [bytes, limit, form] =
    raw / MAX_STATE_BYTES >= packed / (MAX_PARTS * PART_BYTES)
      ? [raw, MAX_STATE_BYTES, ""]
      : [packed, MAX_PARTS * PART_BYTES, " compressed"];
  if (bytes < WARN * limit) return [];
  const message = `Its state takes ${size(bytes)} of ${size(limit)}${form}.`;
  return [(bytes < FAIL * limit ? warnResult : failResult)(message, SHRINK, subject)];
}

async function checkState(context: DoctorContext, target: TargetObject): Promise<CheckResult[]> {
  const { status } = target.object;
  const subject = context.nameOf(target);
  const why = whyUnusable(target.object);
  if (why) return [failResult(why, context.explain(target), subject)];
  // The size of the current serial's backup is in the status, which needs no permission to read Secrets.
  const packed = status?.stateBackups?.find(({ serial }) => serial === status.observedStateSerial)?.bytes;
  if (packed !== undefined && packed * BEST_RATIO < WARN * MAX_STATE_BYTES) return [];
  if (conditionOf(status, "StateReadable")?.reason === "StateNotFound") return [];
  try {
    const { content } = await readState(context.ctl.kube, target.ref);
    if (content.is === "read") return checkStateSize((await stateFileOf(content)).length, content.bytes, subject);
    return content.is === "missing" ? [] : [failResult(`Its state ${content.why}.`, context.explain(target), subject)];
  } catch (error) {
    const unknown = asUnknown("The size of its state was not seen", subject)(error);
    if (packed === undefined || packed * USUAL_RATIO < WARN * MAX_STATE_BYTES) return unknown;
    return [warnResult(`Its state takes ${size(packed)} compressed, and may be near its limit.`, SHRINK, subject)];
  }
}

/** One at a time, since a state may take 64 MiB. */
export async function checkStates(context: DoctorContext): Promise<CheckResult[]> {
  const findings: CheckResult[] = [];
  for (const target of await context.targets()) findings.push(...(await checkState(context, target)));
  return orOk(findings, "No state is unusable or near its size limit.");
}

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
    return [warnResult(`The pod ${lock.who} has ended and left its lock.`, next, subject)];
  }
  const age = now() - Date.parse(lock.since ?? "");
  const message = `Locked by ${lock.who}${Number.isNaN(age) ? "" : ` for ${span(age)}`}, so no Job starts.`;
  const next = { does: "If that run is dead, remove its lock", command };
  return [(age < LONGEST_RUN ? warnResult : failResult)(message, next, subject)];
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
