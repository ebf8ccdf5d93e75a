import { describe, expect } from "bun:test";
import { gzipSync } from "node:zlib";
import { secrets } from "../../../lib/kube/builtin.ts";
import { splitIntoParts } from "../../../lib/state/codec.ts";
import { partSecret, statePartMeta } from "../../../lib/state/parts.ts";
import { backupName, stateName } from "../../../lib/workspace/resources/names.ts";
import { BULKY, MIB, overwrite, RESTORE, restore, serials, stateParts } from "../../support/backups.ts";
import { startManager } from "../../support/manager.ts";
import { forceDelete, loneMachine, TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";
import { stateText } from "../../support/states.ts";

describe.concurrent.each(["tofu", "terraform"])("under %s", (runtime) => {
  test("a lost state is restored, also while its deletion is held, and nothing is made twice", async () => {
    const machine = await loneMachine(runtime);
    await machine.ready();
    const { serial, lineage, inputsHash } = await machine.state();
    const head = machine.ns.key(stateName(machine.ref));
    await forceDelete(machine.kube, head);
    expect((await machine.reaches("StateReadable", "StateLost")).message).toContain(`${RESTORE}=${serial}`);
    expect(await restore(machine, serial)).toMatchObject({ serial: serial + 1, lineage, inputsHash, resources: 3 });
    const { status } = await machine.ready();
    expect(status.lastRun.steps.map(({ name }) => name)).toEqual(["prepare", "init", "state-push", "state-list"]);
    await machine.reaches("RestoreJobSucceeded", "StateRestored");

    await overwrite(machine, gzipSync(stateText({ lineage: "another", serial: 50 })));
    await machine.delete();
    await machine.until("the hold", async () =>
      (await machine.condition("Deleting")).message.includes("another lineage"),
    );
    await machine.annotate({ [RESTORE]: String(serial) });
    await machine.gone();
    expect([machine.has("first"), machine.cloudLog()]).toEqual([false, ["first", "second"]]);
  });
});

describe.concurrent("a state", () => {
  test("that is corrupt, encrypted or inconsistent is told apart, is never backed up, and can be restored", async () => {
    const cluster = await (await TestNamespace.create()).cluster(BULKY);
    await cluster.ready();
    const good = await serials(cluster);
    const { packed } = await cluster.state();
    await overwrite(cluster, Buffer.from("not gzip"));
    await cluster.setVariables({ note: "must wait" });
    await cluster.reaches("StateReadable", "StateCorrupt");
    await overwrite(
      cluster,
      gzipSync('{"serial": 9, "lineage": "l", "encrypted_data": "x", "encryption_version": "v0"}'),
    );
    await cluster.reaches("StateReadable", "StateEncrypted");
    await cluster.kube.create(secrets, partSecret(statePartMeta(cluster.ref, 5), Buffer.from("stray")));
    await overwrite(cluster, packed);
    await cluster.reaches("StateReadable", "StateInconsistent");
    expect([await serials(cluster), (await cluster.jobs()).length]).toEqual([good, 1]);
    await cluster.annotate({ [RESTORE]: String(good[0]) });
    await cluster.ready();
    expect([await stateParts(cluster), (await cluster.state()).outputs.exports]).toEqual([
      [stateName(cluster.ref)],
      { note: "must wait" },
    ]);
  });

  test("is left alone by a restore of no backup or of a damaged one, which is not tried again", async () => {
    const cluster = await (await TestNamespace.create()).cluster(BULKY);
    await cluster.ready();
    const { serial, checksum } = await cluster.state();
    await cluster.annotate({ [RESTORE]: "999" });
    await cluster.reaches("RestoreJobSucceeded", "RestoreBackupNotFound");
    const forged = gzipSync(stateText()).toString("base64");
    await cluster.kube.patch(secrets, cluster.ns.key(backupName(cluster.ref, serial)), {
      data: { tfstate: forged },
    });
    await cluster.annotate({ [RESTORE]: String(serial) });
    expect((await cluster.reaches("RestoreJobSucceeded", "RestoreFailed")).message).toContain(
      "does not match its checksum",
    );
    expect((await cluster.state()).checksum).toBe(checksum);
    await cluster.setVariables({ note: "life goes on" });
    await cluster.ready();
    expect([(await cluster.jobs("restore")).length, (await cluster.events("StateRestoreFailed")).length]).toEqual([
      1, 1,
    ]);
  });

  test("keeps only its newest backups, the last before an edit, and that of a serial it was put back to", async () => {
    const ns = await TestNamespace.create("unmanaged");
    await using _manager = await startManager(ns, ["--state-backups=2"]);
    const cluster = await ns.cluster(BULKY);
    await cluster.ready();
    const [beforeTheEdit] = await serials(cluster);
    await cluster.setVariables({ note: "edited" });
    await cluster.ready();
    const state = JSON.parse((await cluster.state()).raw);
    const keeps = async (serial, expected) => {
      await overwrite(cluster, gzipSync(JSON.stringify({ ...state, serial })));
      await cluster.until(`the backups ${expected}`, async () => `${await serials(cluster)}` === `${expected}`);
    };
    await keeps(20, [20, state.serial, beforeTheEdit]);
    await keeps(21, [21, 20, beforeTheEdit]);
    await keeps(15, [21, 20, 15, beforeTheEdit]);
    await cluster.check("refresh");
    expect((await cluster.events("StateBackedUp")).filter(({ message }) => message.includes("15"))).toHaveLength(1);
  });

  // Only Linux counts every private mapping against this limit.
  test.skipIf(process.platform !== "linux")(
    "that unpacks to eight gigabytes is refused by a manager that may use one",
    async () => {
      const ns = await TestNamespace.create("unmanaged");
      await using manager = await startManager(ns, [], undefined, ["sh", "-c", 'ulimit -d 1048576 && exec "$@"', "sh"]);
      const cluster = await ns.cluster(BULKY);
      await cluster.ready();
      const bomb = Buffer.concat(Array(512).fill(gzipSync(Buffer.alloc(16 * MIB))));
      for (const [index, part] of [...splitIntoParts(bomb).entries()].reverse())
        await ns.kube.apply(secrets, partSecret(statePartMeta(cluster.ref, index), part));
      expect((await cluster.reaches("StateReadable", "StateCorrupt")).message).toContain(
        "unpacks to more than 67108864 bytes",
      );
      expect(manager.log()).not.toContain("ERROR");
    },
  );
});
