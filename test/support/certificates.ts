import { readFileSync } from "node:fs";
import { join } from "node:path";
import { mustRun, scratch } from "./programs.ts";

export async function selfSigned(name, alternativeName = "IP:127.0.0.1") {
  const cwd = scratch("certificate");
  const subject = ["-subj", `/CN=${name}`, "-addext", `subjectAltName=${alternativeName}`];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"];
  await mustRun(["openssl", "req", "-x509", "-days", "1", ...subject, ...key, "-out", "cert"], { cwd });
  return { cert: readFileSync(join(cwd, "cert"), "utf8"), key: readFileSync(join(cwd, "key"), "utf8") };
}
