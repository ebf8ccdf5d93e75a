/** Up to so many members are kept in an array. A Set weighs 250 bytes more. */
const FEW = 8;

/** Sets of strings by name. Most have one member or a few. */
export class Multimap<Name> {
  private readonly entries = new Map<Name, string | string[] | Set<string>>();

  get(name: Name): readonly string[] | ReadonlySet<string> {
    const entry = this.entries.get(name) ?? [];
    return typeof entry === "string" ? [entry] : entry;
  }

  add(name: Name, member: string): void {
    const members = this.get(name) as string[] | Set<string>;
    if (members instanceof Set) members.add(member);
    else if (!members.includes(member)) this.replace(name, members.concat(member));
  }

  delete(name: Name, member: string): void {
    const members = this.get(name) as string[] | Set<string>;
    if (members instanceof Set) {
      if (members.delete(member) && members.size === 0) this.entries.delete(name);
    } else if (members.includes(member)) this.replace(name, members.toSpliced(members.indexOf(member), 1));
  }

  private replace(name: Name, members: string[]): void {
    if (members.length === 0) this.entries.delete(name);
    else if (members.length === 1) this.entries.set(name, members[0] as string);
    else this.entries.set(name, members.length > FEW ? new Set(members) : members);
  }
}
