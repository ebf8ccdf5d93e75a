import { identityToRecipient } from "age-encryption";
import type { StateStore } from "../api/schemas/state-store.ts";
import { DEFAULT_RETENTION } from "../api/schemas/state-store.ts";
import { fingerprint } from "../encoding/json.ts";
import { decodeText } from "../encoding/yaml/read.ts";
import { decryptLines, encryptLines } from "../export/encryption.ts";
import { ExportReader, exportLines } from "../export/format.ts";
import { decrypterFor, encrypterFor, privateKeysIn } from "../export/keys.ts";
import { secrets } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import type { ObjectKey } from "../kube/resource.ts";
import { keyOf } from "../kube/resource.ts";
import type { BucketCredentials } from "./bucket.ts";
import { S3Bucket, StoreError } from "./bucket.ts";
import type { Sealer } from "./client.ts";
import { StoreClient } from "./client.ts";

const CURRENT_KEY = "key";

async function secretData(kube: Kube, key: ObjectKey): Promise<Map<string, Buffer>> {
  const found = await kube.get(secrets, key);
  if (!found) throw new StoreError(`the Secret ${keyOf(key)} does not exist`);
  return new Map(Object.entries(found.data ?? {}).map(([name, text]) => [name, Buffer.from(text, "base64")]));
}

async function readCredentials(kube: Kube, key: ObjectKey): Promise<BucketCredentials> {
  const data = await secretData(kube, key);
  const text = (name: string): string => decodeText(data.get(name) ?? Buffer.alloc(0)).trim();
  // Bun would fill an empty one from the environment.
  const lacking = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].find((name) => !text(name));
  if (lacking) throw new StoreError(`the Secret ${keyOf(key)} lacks ${lacking}`);
  return {
    accessKeyId: text("AWS_ACCESS_KEY_ID"),
    secretAccessKey: text("AWS_SECRET_ACCESS_KEY"),
    sessionToken: text("AWS_SESSION_TOKEN") || undefined,
  };
}

async function readSealer(kube: Kube, key: ObjectKey): Promise<Sealer> {
  const data = await secretData(kube, key);
  const identitiesOf = (name: string): string[] => {
    try {
      const what = `${name} in the Secret ${keyOf(key)}`;
      return privateKeysIn(data.get(name) ?? Buffer.alloc(0), what, "put the file that age-keygen wrote there");
    } catch (error) {
      throw new StoreError(messageOf(error));
    }
  };
  const recipients = await Promise.all(identitiesOf(CURRENT_KEY).map(identityToRecipient));
  const [encrypter, decrypter] = [encrypterFor(recipients), decrypterFor([...data.keys()].flatMap(identitiesOf))];
  return {
    id: fingerprint(recipients.toSorted()),
    seal: async (items, now) =>
      Buffer.concat(await Array.fromAsync(await encryptLines(encrypter, exportLines(items, now)))),
    async open(content) {
      const reader = new ExportReader();
      await decryptLines(new Blob([content]), decrypter, (line) => reader.take(line));
      return reader.finish();
    },
  };
}

/** Reads the store's Secrets, and sends nothing to the bucket yet. */
export async function openStore(kube: Kube, { spec }: StateStore): Promise<StoreClient> {
  const bucket = new S3Bucket(spec, await readCredentials(kube, spec.credentialsSecretRef));
  return new StoreClient(bucket, await readSealer(kube, spec.keySecretRef), {
    ...DEFAULT_RETENTION,
    ...spec.retention,
  });
}
