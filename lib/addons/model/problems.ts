const MAX_LISTED = 3;

/** The first few of several faults, as one text. */
export function joinProblems(faults: string[]): string {
  const more = faults.length > MAX_LISTED ? `; and ${faults.length - MAX_LISTED} more` : "";
  return faults.slice(0, MAX_LISTED).join("; ") + more;
}
