import { describe, expect } from "bun:test";
import { BULKY, MIB, restore, serials, stateParts } from "../../support/backups.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";
import { noise } from "../../support/states.ts";

describe.concurrent.each(["tofu", "terraform"])("under %s", (runtime) => {
  test("a state of 1.5 and of 12 MiB reads, is backed up and is restored, and leaves no part when it shrinks", async () => {
    const cluster = await (await TestNamespace.create(runtime)).cluster(BULKY);
    await cluster.ready();
    const sizes = [];
    // The state holds the bulk twice.
    for (const bytes of [0.75 * MIB, 6 * MIB, 0]) {
      cluster.write("bulk", noise(bytes));
      await cluster.setVariables({ note: `${bytes} bytes` });
      const [backup] = (await cluster.ready()).status.stateBackups;
      sizes.push({ ...backup, parts: (await stateParts(cluster)).length });
    }
    expect(sizes.map(({ parts, bytes }) => [parts, Math.ceil(bytes / MIB)])).toEqual([
      [2, 2],
      [13, 13],
      [1, 1],
    ]);

    await cluster.annotate({ "captf.io/hold": "" });
    for (const [index, note] of [
      [1, `${6 * MIB} bytes`],
      [0, `${0.75 * MIB} bytes`],
    ]) {
      const newest = (await serials(cluster))[0];
      expect(await restore(cluster, sizes[index].serial)).toMatchObject({
        serial: newest + 1,
        outputs: { exports: { note } },
      });
      expect(await stateParts(cluster)).toHaveLength(sizes[index].parts);
      await cluster.reaches("InputsApplied", "ApplyPending");
    }
  });
});
