/** Every version of the management cluster's objects, so that a write is judged by what its sender could have read. */
export class History {
  private readonly changes = new Map();

  constructor(private readonly clock) {}

  note(plural, before, after) {
    const id = `${plural}/${(after ?? before).metadata.name}`;
    this.changes.getOrInsert(id, [{ at: -Infinity }]).push({ at: this.clock.now, object: after });
  }

  /** What has had this name from that time on. Undefined stands for a time when nothing had it. */
  versions(plural, name, since) {
    const changes = this.changes.get(`${plural}/${name}`) ?? [{ at: -Infinity }];
    return changes.slice(changes.findLastIndex(({ at }) => at < since)).map(({ object }) => object);
  }
}
