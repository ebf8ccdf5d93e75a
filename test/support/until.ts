/** Polls until the probe gives something truthy, and returns that. It slows down, to leave the cores to the work. */
export async function until(what, probe, explain = async () => "", timeout = 150_000) {
  for (const began = Date.now(); ; await Bun.sleep(Math.min(1000, 200 + (Date.now() - began) / 5))) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > began + timeout) throw new Error(`Gave up waiting for ${what}.\n${await explain()}`);
  }
}
