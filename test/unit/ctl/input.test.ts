import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { jsonTextOf, readInput } from "../../../lib/ctl/input.ts";
import { scratch } from "../../support/programs.ts";

test("a file is read up to its limit, and a failure names it", async () => {
  const folder = scratch("input");
  const [file, none] = [join(folder, "file"), join(folder, "none")];
  writeFileSync(file, "1234");
  expect(String(await readInput(file, 4))).toBe("1234");
  await expect(readInput(file, 3)).rejects.toThrow(`${file} is above the limit of 3 bytes`);
  await expect(readInput(none, 4)).rejects.toThrow(`cannot read ${none}: no such file or directory`);
  await expect(readInput(folder, 4)).rejects.toThrow(`cannot read ${folder}: `);
});

test.each(["utf8", "utf16le"])("JSON in %s loses its byte order mark", (encoding) => {
  expect(jsonTextOf(Buffer.from("\ufeff{}", encoding))).toBe("{}");
});
