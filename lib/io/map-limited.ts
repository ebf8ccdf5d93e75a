/** Takes the items in order, and begins none after the signal has aborted. */
export async function mapLimited<T, R>(
  items: T[],
  limit: number,
  work: (item: T) => Promise<R>,
  signal?: AbortSignal,
): Promise<R[]> {
  const results: R[] = [];
  const next = items.entries();
  const worker = async (): Promise<void> => {
    for (const [index, item] of next) if (!signal?.aborted) results[index] = await work(item);
  };
  await Promise.all(items.slice(0, limit).map(worker));
  return results;
}
