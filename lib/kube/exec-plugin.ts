import { readFileSync } from "node:fs";
import { isatty } from "node:tty";
import { z } from "zod";
import type { ApiTarget } from "./kubeconfig.ts";

type Exec = NonNullable<ApiTarget["user"]["exec"]>;

const answer = z.object({
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.string().nullish(),
  }),
});

export type ExecCredential = z.infer<typeof answer>["status"];

/** Without KUBERNETES_EXEC_INFO many plugins answer in the wrong version. */
function execInfo(cluster: ApiTarget["cluster"], exec: Exec, interactive: boolean): string {
  const authority = cluster["certificate-authority"];
  const about = {
    server: cluster.server,
    "tls-server-name": cluster["tls-server-name"],
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"],
    "certificate-authority-data": authority ? readFileSync(authority, "base64") : cluster["certificate-authority-data"],
    "proxy-url": cluster["proxy-url"],
    config: cluster.extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
  const spec = { interactive, ...(exec.provideClusterInfo && { cluster: about }) };
  return JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec });
}

function credentialIn(stdout: string): ExecCredential | undefined {
  try {
    const { status } = answer.parse(JSON.parse(stdout));
    return status.token || status.clientCertificateData ? status : undefined;
  } catch {
    // The parser's message would quote the output, which may hold a token.
    return undefined;
  }
}

/** As kubectl does, passes the plugin's stderr through and sets no timeout: a person may be logging in. */
export async function runPlugin(
  cluster: ApiTarget["cluster"],
  exec: Exec,
  signal?: AbortSignal,
): Promise<ExecCredential> {
  const { command, args, interactiveMode, installHint } = exec;
  const name = `the kubeconfig's exec plugin ${command}`;
  const interactive = interactiveMode !== "Never" && isatty(0);
  if (interactiveMode === "Always" && !interactive) throw new Error(`${name} needs a terminal`);
  const env: NodeJS.ProcessEnv = {
    ...process.env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: execInfo(cluster, exec, interactive),
  };
  const program = Bun.which(command, { PATH: process.env.PATH });
  if (!program) throw new Error(`${name} is not installed, or not executable${installHint ? `. ${installHint}` : ""}`);
  const stdin = interactive ? "inherit" : "ignore";
  const child = Bun.spawn([program, ...(args ?? [])], { env, stdin, stdout: "pipe", stderr: "inherit", signal });
  const [stdout, code] = await Promise.all([child.stdout.text(), child.exited]);
  if (code !== 0) throw new Error(`${name} failed with exit code ${code}`);
  const credential = credentialIn(stdout);
  if (!credential) throw new Error(`${name} printed no ExecCredential with a token or a certificate`);
  return credential;
}
