const PATIENCE = 150_000;

/** Polls until the probe gives something truthy, and returns that. */
export async function until(what, probe, explain = async () => "") {
  for (const deadline = Date.now() + PATIENCE; ; await Bun.sleep(250)) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.\n${await explain()}`);
  }
}
