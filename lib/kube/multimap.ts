/** Sets of strings by name. Most have one member, which is kept without a Set: that would weigh 250 bytes more. */
export class Multimap {
  private readonly entries = new Map<string, string | Set<string>>();

  get(name: string): Iterable<string> {
    const entry = this.entries.get(name) ?? [];
    return typeof entry === "string" ? [entry] : entry;
  }

  count(name: string): number {
    const entry = this.entries.get(name);
    return typeof entry === "string" ? 1 : (entry?.size ?? 0);
  }

  add(name: string, member: string): void {
    const entry = this.entries.get(name) ?? member;
    if (typeof entry !== "string") entry.add(member);
    else this.entries.set(name, entry === member ? member : new Set([entry, member]));
  }

  delete(name: string, member: string): void {
    const entry = this.entries.get(name);
    if (typeof entry === "object" ? entry.delete(member) && entry.size === 0 : entry === member)
      this.entries.delete(name);
  }
}
