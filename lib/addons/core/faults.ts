const SPELLED = 3;

/** The first few of several faults, as one text. */
export function faultsText(faults: string[]): string {
  const more = faults.length > SPELLED ? `; and ${faults.length - SPELLED} more` : "";
  return faults.slice(0, SPELLED).join("; ") + more;
}
