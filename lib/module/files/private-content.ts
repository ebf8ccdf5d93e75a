import { closeSync, openSync, readSync } from "node:fs";
import type { PrivateKind } from "./names.ts";

const HEAD_BYTES = 64 * 1024;

/** Each needs a value that is written out, so that a template of such a file does not match. */
const SIGNS: [PrivateKind, ...RegExp[]][] = [
  ["key", /-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s|\\[rn])+[A-Za-z0-9+/]{4}/],
  ["key", /^AGE-SECRET-KEY-1[A-Z0-9]{58}/m],
  ["state", /^\s*\{/, /"terraform_version":\s*"\d/, /"lineage":\s*"|"values":\s*\{/],
  ["state", /^\s*\{/, /"lineage":\s*"/, /"encrypted_data":\s*"/],
  ["plan", /^PK.{28}tf(plan|state)/s],
  ["kubeconfig", /\bclusters"?:/, /\busers"?:/, /\b(client-key-data|token|password)"?: *["']?[\w+/.-]{8}/],
  ["credentials", /^\s*aws_secret_access_key\s*=\s*[\w+/]{40}\s*$/m],
];

function headOf(file: string): string {
  const [descriptor, bytes] = [openSync(file, "r"), Buffer.allocUnsafe(HEAD_BYTES)];
  try {
    return bytes.toString("latin1", 0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}

/** What the start of a file shows it to be, whatever its name. */
export function privateContent(file: string): PrivateKind | undefined {
  const head = headOf(file);
  return SIGNS.find(([, ...signs]) => signs.every((sign) => sign.test(head)))?.[0];
}
