import { Decrypter, Encrypter } from "age-encryption";
import { decodeText } from "../../encoding/yaml/read.ts";
import { UsageError } from "../../term/usage-error.ts";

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

/** Reads a file as age-keygen writes it, however an editor has saved it since. */
export function decrypterFrom(keyFile: Buffer): Decrypter {
  const keys = decodeText(keyFile)
    .split(/\r\n?|\n/)
    .map((line, index) => ({ key: line.replace(/#.*/, "").trim(), number: index + 1 }))
    .filter(({ key }) => key);
  const advice = "give --identity the file that age-keygen wrote";
  if (keys.length === 0) throw new Error(`the key file holds no key; ${advice}`);
  const decrypter = new Decrypter();
  for (const { key, number } of keys) {
    try {
      decrypter.addIdentity(key);
    } catch {
      throw new Error(`line ${number} of the key file is not a private key of age; ${advice}`);
    }
  }
  return decrypter;
}
