import { Decrypter, Encrypter } from "age-encryption";
import { decodeText } from "../encoding/yaml/read.ts";
import { UsageError } from "../term/usage-error.ts";

// No message here quotes its input, or the library's words about it: a mistyped key may be a private one.

export function encrypterFor(recipients: string[]): Encrypter {
  const encrypter = new Encrypter();
  for (const [index, recipient] of recipients.entries()) {
    try {
      encrypter.addRecipient(recipient.trim());
    } catch {
      const which = recipients.length > 1 ? ` number ${index + 1}` : "";
      throw new UsageError(`--recipient${which} is not a public key of age; get one with: age-keygen -y KEYFILE`);
    }
  }
  return encrypter;
}

/** The private keys in a file as age-keygen writes it, however an editor has saved it since. `what` names the file. */
export function privateKeysIn(keyFile: Buffer, what: string, advice: string): string[] {
  const keys = decodeText(keyFile)
    .split(/\r\n?|\n/)
    .map((line, index) => ({ key: line.replace(/#.*/, "").trim(), number: index + 1 }))
    .filter(({ key }) => key);
  if (keys.length === 0) throw new Error(`${what} holds no key; ${advice}`);
  for (const { key, number } of keys) {
    try {
      new Decrypter().addIdentity(key);
    } catch {
      throw new Error(`line ${number} of ${what} is not a private key of age; ${advice}`);
    }
  }
  return keys.map(({ key }) => key);
}

export function decrypterFor(identities: string[]): Decrypter {
  const decrypter = new Decrypter();
  for (const identity of identities) decrypter.addIdentity(identity);
  return decrypter;
}

export function decrypterFrom(keyFile: Buffer): Decrypter {
  return decrypterFor(privateKeysIn(keyFile, "the key file", "give --identity the file that age-keygen wrote"));
}
