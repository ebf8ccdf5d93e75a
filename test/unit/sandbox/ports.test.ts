import { expect, test } from "bun:test";
import { freePorts } from "../../../lib/sandbox/processes.ts";

test("no port is given twice, nor one that is in use or that the system may give to another socket", () => {
  const listen = (port) => Bun.listen({ hostname: "127.0.0.1", port, socket: { data() {} } });
  const listeners = Array.from({ length: 400 }, (_, index) => 15_000 + index).flatMap((port) => {
    try {
      return listen(port);
    } catch {
      return [];
    }
  });
  const ports = [...freePorts(400), ...freePorts(400)];
  const inUse = listeners.map(({ port }) => port);
  for (const listener of listeners) listener.stop(true);
  expect(new Set(ports).size).toBe(800);
  expect(ports.filter((port) => inUse.includes(port) || port >= 30_000)).toEqual([]);
});
