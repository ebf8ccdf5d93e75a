import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../../../lib/encoding/json.ts";
import { cacheDirectory } from "../../../lib/sandbox/programs.ts";

const MODULE = join(import.meta.dir, "go");
const PINS = readFileSync(join(MODULE, "go.mod"), "utf8");

export const CAPI_VERSION = /^\tsigs\.k8s\.io\/cluster-api (\S+)/m.exec(PINS)[1];

/** Each program's name in bin, and its package. */
const PROGRAMS = {
  core: "sigs.k8s.io/cluster-api/core",
  bootstrap: "sigs.k8s.io/cluster-api/bootstrap/kubeadm",
  controlplane: "sigs.k8s.io/cluster-api/controlplane/kubeadm",
  clusterctl: "sigs.k8s.io/cluster-api/cmd/clusterctl",
  // kubeadm 1.34 needs etcd 3.6, which neither conda-forge nor Debian has.
  etcd: "go.etcd.io/etcd/server/v3",
  "pod-identity-webhook": "github.com/aws/amazon-eks-pod-identity-webhook",
};
/** No inlining and no debug information, for a shorter build. */
const FLAGS = ["-trimpath", "-gcflags=all=-l -dwarf=false", "-ldflags=-s -w"];

/** Builds the programs unless that is done. The folder holds them in `bin`, and Cluster API's manifests in `capi`. */
export async function goPrograms() {
  const prefix = join(cacheDirectory(), `go-${fingerprint([PINS, PROGRAMS, FLAGS])}`);
  if (existsSync(prefix)) return prefix;
  if (!Bun.which("go")) throw new Error("this needs Go, to build Cluster API");
  console.error(`Building Cluster API ${CAPI_VERSION} into ${prefix}, once. It takes some minutes.`);
  mkdirSync(cacheDirectory(), { recursive: true });
  const work = mkdtempSync(`${prefix}.`);
  const env = { ...process.env, CGO_ENABLED: "0", GOGC: "400" };
  const go = (...args) => Bun.$`go ${args}`.cwd(MODULE).env(env).text();
  for (const [name, path] of Object.entries(PROGRAMS)) await go("build", ...FLAGS, "-o", join(work, "bin", name), path);
  const source = (await go("list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api")).trim();
  for (const path of ["metadata.yaml", "core/config", "bootstrap/kubeadm/config", "controlplane/kubeadm/config"])
    cpSync(join(source, path), join(work, "capi", path), { recursive: true });
  renameSync(work, prefix);
  return prefix;
}

if (import.meta.main) await goPrograms();
