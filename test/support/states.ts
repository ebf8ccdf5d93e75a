import { createCipheriv } from "node:crypto";

/** Text that does not compress much, the same for the same seed. */
export function noise(bytes, seed = 0) {
  return createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16))
    .update(Buffer.alloc(bytes))
    .toString("base64");
}

export function stateText({ serial = 1, lineage = "the-lineage", bytes = 0, ...rest } = {}) {
  const outputs = { padding: { value: noise(bytes, serial), type: "string" } };
  return Buffer.from(
    JSON.stringify({ version: 4, terraform_version: "1.5.0", serial, lineage, outputs, resources: [], ...rest }),
  );
}

export const lockInfo = (Who) => ({
  ID: "the-lock-id",
  Who,
  Operation: "apply",
  Info: "",
  Version: "1",
  Created: new Date().toISOString(),
  Path: "",
});
