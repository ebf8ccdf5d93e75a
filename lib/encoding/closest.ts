/** Longer names are compared by their beginnings. */
const COMPARED = 100;

function editDistance(one: string, other: string): number {
  let row = Array.from({ length: other.length + 1 }, (_, index) => index);
  for (let at = 0; at < one.length; at++) {
    const next = [at + 1];
    for (let to = 0; to < other.length; to++)
      next.push(Math.min((row[to + 1] ?? 0) + 1, (next[to] ?? 0) + 1, (row[to] ?? 0) + Number(one[at] !== other[to])));
    row = next;
  }
  return row.at(-1) ?? 0;
}

/** The candidate that the fewest edits turn the name into. Of equals, the first in the alphabet. */
export function closestName(name: string, candidates: Iterable<string>): string | undefined {
  const plain = (text: string): string => text.slice(0, COMPARED).toLowerCase();
  return [...candidates]
    .sort()
    .map((candidate) => ({ candidate, distance: editDistance(plain(name), plain(candidate)) }))
    .sort((a, b) => a.distance - b.distance)[0]?.candidate;
}
