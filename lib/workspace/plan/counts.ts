import { sha256 } from "../../encoding/json.ts";

export type PlanCounts = Partial<Record<"add" | "change" | "destroy" | "forget" | "recreate" | "unrecognized", number>>;

/** Whether the plan needs an approval under any policy. */
export function isDestructive({ destroy, forget, recreate, unrecognized }: PlanCounts): boolean {
  return Boolean(destroy || forget || recreate || unrecognized);
}

/** Such as `1 to add`. The first three are always there. */
export function describeCounts({
  add = 0,
  change = 0,
  destroy = 0,
  forget,
  recreate,
  unrecognized,
}: PlanCounts): string[] {
  return [
    `${add} to add${recreate ? ` (${recreate} of them again, since the provider no longer finds what the state lists)` : ""}`,
    `${change} to change`,
    `${destroy} to destroy`,
    ...(forget ? [`${forget} to forget`] : []),
    ...(unrecognized ? [`${unrecognized} with an action that CAPTF does not know`] : []),
  ];
}

/** The hash that an approval names. The runner cannot know the digest that it runs in, so that is bound here. */
export function approvalHash(plannedHash: string, imageDigest: string | undefined): string {
  return imageDigest ? sha256(`${plannedHash}@${imageDigest}`) : plannedHash;
}
