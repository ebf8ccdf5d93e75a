import { join } from "node:path";
import { generateIdentity } from "age-encryption";
import { API_VERSION } from "../../lib/api/kinds.ts";
import { STATE_STORE_NAME, stateStores } from "../../lib/api/schemas/state-store.ts";
import { applyAll } from "../../lib/kube/manifests.ts";
import { freePorts, startDetached, stopProcess } from "../../lib/sandbox/processes.ts";
import { installPinned } from "../../lib/sandbox/programs.ts";
import { S3Bucket } from "../../lib/store/bucket.ts";
import { openStore } from "../../lib/store/open.ts";
import { base64 } from "./namespace.ts";
import { mustRun, scratch } from "./programs.ts";
import { until } from "./until.ts";

const LOGIN = { AWS_ACCESS_KEY_ID: "the-user", AWS_SECRET_ACCESS_KEY: "the-password" };
const BUCKET = "states";

export const minioPrefix = () =>
  installPinned(console.error, "MinIO", ["minio-server=2025.01.20.14.49.07", "minio-client=2025.08.13.08.35.41"]);

/** A MinIO server on loopback, with one bucket and a key for it. */
export class Minio {
  directory = scratch("minio");
  address = `127.0.0.1:${freePorts(1)[0]}`;
  spec = {
    endpoint: `http://${this.address}`,
    bucket: BUCKET,
    prefix: "fleet",
    credentialsSecretRef: { namespace: "captf-system", name: "store-credentials" },
    keySecretRef: { namespace: "captf-system", name: "store-key" },
  };
  bucket = new S3Bucket(this.spec, {
    accessKeyId: LOGIN.AWS_ACCESS_KEY_ID,
    secretAccessKey: LOGIN.AWS_SECRET_ACCESS_KEY,
  });

  static async create() {
    const minio = Object.assign(new Minio(), { key: await generateIdentity() });
    await minio.start();
    await minio.mc("mb", `local/${BUCKET}`);
    return minio;
  }

  async start() {
    const env = {
      HOME: this.directory,
      MINIO_ROOT_USER: LOGIN.AWS_ACCESS_KEY_ID,
      MINIO_ROOT_PASSWORD: LOGIN.AWS_SECRET_ACCESS_KEY,
      MINIO_BROWSER: "off",
      MINIO_UPDATE: "off",
    };
    const command = [join(await minioPrefix(), "bin/minio"), "server", "--quiet", "--address", this.address, "data"];
    this.process = startDetached(command, join(this.directory, "log"), { cwd: this.directory, env });
    await until("MinIO", () =>
      fetch(`${this.spec.endpoint}/minio/health/cluster`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
  }

  stop() {
    return stopProcess(this.process, 0);
  }

  async mc(...args) {
    const MC_HOST_local = `http://${LOGIN.AWS_ACCESS_KEY_ID}:${LOGIN.AWS_SECRET_ACCESS_KEY}@${this.address}`;
    return mustRun([join(await minioPrefix(), "bin/mc"), "--quiet", ...args], {
      env: { MC_HOST_local, MC_UPDATE: "off" },
    });
  }

  setFull(full) {
    return full
      ? this.mc("quota", "set", `local/${BUCKET}`, "--size", "1B")
      : this.mc("quota", "clear", `local/${BUCKET}`);
  }

  secret(metadata, values) {
    const data = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, base64(value)]));
    return { apiVersion: "v1", kind: "Secret", metadata, data };
  }

  /** Replaces what the key's Secret holds. */
  setKeys(kube, keys) {
    return applyAll(kube, [this.secret(this.spec.keySecretRef, keys)]);
  }

  /** Gives a management cluster the store and its Secrets. */
  async install(kube, spec = {}) {
    await this.setKeys(kube, { key: this.key });
    const store = { apiVersion: API_VERSION, kind: stateStores.kind, metadata: { name: STATE_STORE_NAME } };
    await applyAll(kube, [
      this.secret(this.spec.credentialsSecretRef, LOGIN),
      { ...store, spec: { ...this.spec, ...spec } },
    ]);
  }

  async open(kube) {
    return openStore(kube, await kube.get(stateStores, { name: STATE_STORE_NAME }));
  }

  [Symbol.asyncDispose]() {
    return this.stop();
  }
}
