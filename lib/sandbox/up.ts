import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { RuntimeName } from "../api/contract.ts";
import { MANAGER_ACCOUNT } from "../api/keys.ts";
import { VERSION } from "../api/version.ts";
import { apiManifests } from "../install/index.ts";
import { managerRbac } from "../install/manager-rbac.ts";
import { refOf } from "../kinds/index.ts";
import { secrets } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { hasCode, withErrorPrefix } from "../kube/errors.ts";
import { applyAll, type ParsedManifest, parseManifests } from "../kube/manifests.ts";
import { pathOf, resource } from "../kube/resource.ts";
import { requestToken } from "../kube/token-request.ts";
import { mirrorProviders } from "../module/provider-mirror.ts";
import { stateName } from "../workspace/resources/names.ts";
import { minimalCapiCrds } from "./capi/crds.ts";
import { controllersRun, startApiServer, startControllers, writeKubeconfig } from "./control-plane.ts";
import type { SandboxDirectory } from "./directory.ts";
import { down } from "./down.ts";
import { writeExampleModules } from "./examples.ts";
import { Launcher } from "./launcher.ts";
import { freePorts, isAlive, selfCommand } from "./processes.ts";
import { findPrograms, type Programs } from "./programs.ts";

interface UpOptions {
  modules?: string;
  providers?: string;
  runtime: RuntimeName;
  capiCrds?: string;
  capi: boolean;
  manager: boolean;
  node: boolean;
  managerFlags: string[];
}

const YEAR = 365 * 24 * 3600;
const definitions = resource<{ status?: { conditions?: { type: string; status: string }[] } }>(
  "apiextensions.k8s.io/v1",
  "CustomResourceDefinition",
);

function requireDirectory(flag: string, path: string | undefined): void {
  if (path && !statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`${flag} ${path} is not a directory`);
}

function readCrds(directory: string): ParsedManifest[] {
  const files = readdirSync(directory).filter((name) => /\.(ya?ml|json)$/i.test(name));
  const documents = files
    .map((name) => join(directory, name))
    .flatMap((path) => withErrorPrefix(`cannot read ${path}`, () => parseManifests(readFileSync(path))));
  const crds = documents.filter(({ kind }) => kind === definitions.kind);
  if (crds.length === 0) throw new Error(`--capi-crds ${directory} holds no CustomResourceDefinition`);
  return crds;
}

/** Policies take effect a moment after they are stored. This one is stored last. */
function policiesEnforced(kube: Kube): Promise<boolean> {
  const key = { namespace: "default", name: stateName(refOf("TerraformCluster", { namespace: "", name: "" })) };
  const body = { apiVersion: "v1", kind: "Secret", metadata: key, type: "example.com/probe" };
  return kube
    .request({ method: "POST", path: pathOf(secrets, { namespace: key.namespace }), query: { dryRun: "All" }, body })
    .then(
      () => false,
      (error) => hasCode(error, 422),
    );
}

async function startManager(launcher: Launcher, flags: string[], capiInstalled: boolean): Promise<void> {
  const { sandbox, info } = launcher;
  const [health, diagnostics] = freePorts(2).map((port) => `127.0.0.1:${port}`);
  const all = [
    `--kubeconfig=${sandbox.kubeconfig("manager")}`,
    `--runner-image=sandbox.local/captf:${VERSION}`,
    `--health-addr=${health}`,
    `--diagnostics-address=${diagnostics}`,
    "--insecure-diagnostics",
    ...flags,
  ];
  // The last one counts, and that may be the user's.
  const urlOf = (flag: string): string =>
    `http://127.0.0.1:${[...all.join(" ").matchAll(new RegExp(`${flag}[= ]\\S*:(\\d+)`, "g"))].at(-1)?.[1]}`;
  info.metricsUrl = `${urlOf("--diagnostics-address")}/metrics`;
  const command = capiInstalled ? ["manager"] : ["ctl", "sandbox", "late-manager", `--dir=${sandbox.directory}`, "--"];
  launcher.start("manager", [...selfCommand(), ...command, ...all]);
  const isReady = async (): Promise<boolean> => (await fetch(`${urlOf("--health-addr")}/readyz`, { proxy: false })).ok;
  if (capiInstalled) await launcher.until("the manager", isReady);
}

async function bringUp(
  launcher: Launcher,
  programs: Programs,
  capiCrds: ParsedManifest[],
  etcdPorts: number[],
  options: UpOptions,
): Promise<void> {
  const { sandbox } = launcher;
  await startApiServer(launcher, programs, etcdPorts);
  const kube = sandbox.kube();
  const documents = [...capiCrds, ...apiManifests(), ...managerRbac()];
  await applyAll(kube, documents);
  for (const { metadata } of documents.filter(({ kind }) => kind === definitions.kind)) {
    await launcher.until(`the CRD ${metadata.name}`, async () =>
      (await kube.get(definitions, metadata))?.status?.conditions?.some(
        ({ type, status }) => type === "Established" && status === "True",
      ),
    );
  }
  startControllers(launcher, programs);
  for (const part of ["node", "capi"] as const) {
    if (options[part]) launcher.start(part, [...selfCommand(), "ctl", "sandbox", part, `--dir=${sandbox.directory}`]);
  }
  writeKubeconfig(launcher, "manager", await requestToken(kube, MANAGER_ACCOUNT, { expirationSeconds: YEAR }));
  if (options.manager) await startManager(launcher, options.managerFlags, capiCrds.length > 0);
  await launcher.until("the admission policies", () => policiesEnforced(kube));
  await launcher.until("the controller manager", () => controllersRun(launcher, kube));
}

/** Returns when everything is ready. A sandbox that was here before comes back with its objects and states. */
export async function up(sandbox: SandboxDirectory, options: UpOptions, signal: AbortSignal): Promise<void> {
  const stop = `captf ctl sandbox down --dir ${sandbox.directory}`;
  if (sandbox.started().some(([, started]) => isAlive(started)))
    throw new Error(`a sandbox is already running in ${sandbox.directory}; stop it with: ${stop}`);
  requireDirectory("--modules", options.modules);
  requireDirectory("--providers", options.providers);
  requireDirectory("--capi-crds", options.capiCrds);
  const capiCrds = options.capiCrds ? readCrds(options.capiCrds) : options.capi ? minimalCapiCrds() : [];
  const programs = await findPrograms(options.runtime, console.log, options.providers);

  for (const directory of ["pki", "logs"]) mkdirSync(sandbox.path(directory), { recursive: true, mode: 0o700 });
  const modules = options.modules ?? sandbox.path("modules");
  if (!options.modules) writeExampleModules(modules);
  const mirrors = [programs.plugins, ...(options.providers ? [options.providers] : [])];
  mirrorProviders(mirrors, sandbox.path("provider-mirror"));
  const [port, ...etcdPorts] = freePorts(3);
  const info = { server: `https://127.0.0.1:${port}`, modules, runtime: programs.runtime, pids: {}, births: {} };
  try {
    await bringUp(new Launcher(sandbox, info, signal), programs, capiCrds, etcdPorts, options);
  } catch (error) {
    await down(sandbox);
    throw error;
  }
}
