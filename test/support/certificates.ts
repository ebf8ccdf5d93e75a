import { readFileSync } from "node:fs";
import { join } from "node:path";
import { mustRun, scratch } from "./programs.ts";
import { tree } from "./tree.ts";

export async function selfSigned(name, alternativeName = "IP:127.0.0.1") {
  const cwd = scratch("certificate");
  const subject = ["-subj", `/CN=${name}`, "-addext", `subjectAltName=${alternativeName}`];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"];
  await mustRun(["openssl", "req", "-x509", "-days", "1", ...subject, ...key, "-out", "cert"], { cwd });
  return { cert: readFileSync(join(cwd, "cert"), "utf8"), key: readFileSync(join(cwd, "key"), "utf8") };
}

/** A certificate for loopback that may also sign others. */
export async function signedBy(issuer, name) {
  const cwd = tree({ "issuer.crt": issuer.cert, "issuer.key": issuer.key });
  const subject = ["-subj", `/CN=${name}`, "-addext", "subjectAltName=IP:127.0.0.1"];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"];
  const signer = ["-CA", "issuer.crt", "-CAkey", "issuer.key"];
  await mustRun(["openssl", "req", "-x509", "-days", "1", ...subject, ...key, ...signer, "-out", "cert"], { cwd });
  return { cert: readFileSync(join(cwd, "cert"), "utf8"), key: readFileSync(join(cwd, "key"), "utf8") };
}
