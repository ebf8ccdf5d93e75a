import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import type { RuntimeName } from "../api/contract.ts";
import { fingerprint } from "../encoding/json.ts";

export interface Programs {
  etcd: string;
  apiServer: string;
  controllerManager: string;
  runtime: string;
  /** A provider mirror that holds local, random and null. */
  plugins: string;
}

const PACKAGES = [
  "etcd=3.4.16",
  "kubernetes-server=1.34.3",
  "kubernetes-client=1.34.3",
  "opentofu=1.11.5",
  "terraform=1.15.5",
  "terraform-provider-local=2.9.0",
  "terraform-provider-random=3.9.0",
  "terraform-provider-null=3.3.0",
];

export function cacheDirectory(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "captf");
}

/** Installs the pinned programs unless that is done, and returns their prefix. */
export async function installPinned(
  say: (line: string) => void,
  lacking = "the pinned programs",
  packages = PACKAGES,
): Promise<string> {
  const prefix = join(cacheDirectory(), `programs-${fingerprint(packages)}`);
  if (existsSync(prefix)) return prefix;
  // mamba and conda name themselves in these variables when they set up a shell.
  const { MAMBA_EXE, CONDA_EXE, PATH } = process.env;
  const installer = Bun.which(MAMBA_EXE || CONDA_EXE || "micromamba", { PATH });
  if (!installer)
    throw new Error(`this needs ${lacking}; install micromamba, and CAPTF will fetch that from conda-forge`);
  say(`Installing from conda-forge into ${prefix}, once: ${packages.join(" ")}`);
  mkdirSync(cacheDirectory(), { recursive: true });
  // Renamed into place when whole. The programs are Go binaries, which do not know their prefix.
  const scratch = mkdtempSync(`${prefix}.`);
  try {
    const channel = ["--override-channels", "-c", "conda-forge"];
    const command = [installer, "create", "--yes", "--quiet", ...channel, "-p", join(scratch, "env"), ...packages];
    const child = Bun.spawn(command, { env: process.env, stdin: "ignore", stdout: "ignore", stderr: "pipe" });
    const stderr = (await child.stderr.text()).trim().split("\n").slice(-3).join(" ");
    if ((await child.exited) !== 0) throw new Error(`${installer} could not install ${packages.join(" ")}: ${stderr}`);
    if (!existsSync(prefix)) renameSync(join(scratch, "env"), prefix);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return prefix;
}

const hasProviders = (directory: string): boolean =>
  ["local", "random", "null"].every((name) => existsSync(join(directory, "registry.terraform.io", "hashicorp", name)));

/** Takes each program from KUBEBUILDER_ASSETS or PATH, and installs the pinned version of any that is not there. */
export async function findPrograms(
  runtimeName: RuntimeName,
  say: (line: string) => void,
  providers?: string,
): Promise<Programs> {
  const PATH = [process.env.KUBEBUILDER_ASSETS, process.env.PATH].filter(Boolean).join(delimiter);
  const needed = `etcd, kube-apiserver, kube-controller-manager and ${runtimeName} on PATH`;
  const find = async (name: string): Promise<string> =>
    Bun.which(name, { PATH }) ?? join(await installPinned(say, needed), "bin", name);
  const found = {
    etcd: await find("etcd"),
    apiServer: await find("kube-apiserver"),
    controllerManager: await find("kube-controller-manager"),
    runtime: await find(runtimeName),
  };
  // conda-forge puts providers beside bin.
  const beside = Object.values(found).map((program) => join(dirname(realpathSync(program)), "..", "plugins"));
  const plugins =
    [...beside, ...(providers ? [providers] : [])].find(hasProviders) ??
    join(await installPinned(say, "the providers local, random and null in --providers"), "plugins");
  return { ...found, plugins };
}
