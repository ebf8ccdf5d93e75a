export const DEFAULT_ARCHIVE = "module-image.tar";

/** The module's own tests would bring their providers and modules along. */
const UNUSED = /^\.(git|terraform|terraform\.d|terragrunt-cache)$|\.(tftest|tofutest|tfmock)\.(hcl|json)$/;

/** Files that no Job needs. */
export const isUnused = (name: string): boolean => UNUSED.test(name) || name === DEFAULT_ARCHIVE;

export const PRIVATE_KINDS = {
  key: "a private key",
  kubeconfig: "a kubeconfig",
  credentials: "credentials",
  state: "a state",
  plan: "a saved plan",
  values: "values of variables",
  log: "a crash log",
} as const;

export type PrivateKind = keyof typeof PRIVATE_KINDS;

const PRIVATE_NAMES: [PrivateKind, RegExp][] = [
  ["state", /\.tfstate($|[.~])|^(tf)?state(\.json)?$/i],
  ["values", /\.(tf|tofu)vars($|[.~])/i],
  ["plan", /(^|\.)tfplan(\.(json|out|bin|binary|txt))?$|^plan\.(out|json|bin|binary)$|\.plan$/i],
  ["log", /^crash(\..*)?\.log$/],
  ["key", /^id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)|\.(key|p12|pfx|jks|keystore|ppk)$|^\.(ssh|gnupg)$/i],
  ["kubeconfig", /(^|[._-])kubeconfig(\.(ya?ml|json|conf))?$|^(super-)?admin\.conf$|^talosconfig$|^\.kube$/i],
  ["credentials", /^\.env(rc|\..*)?$|\.env$|^\.(terraform|tofu)rc$|^(terraform|tofu)\.rc$|\.tfrc(\.json)?$/i],
  ["credentials", /^\.(aws|azure|docker|oci|netrc|npmrc|pypirc|pgpass|git-credentials|vault-token|s3cfg|boto)$/i],
  ["credentials", /(^|[._-])credentials(\.(json|ya?ml|ini|csv))?$|^(clouds|secure)\.ya?ml$|^_netrc$/i],
];

/** A folder named `state` or `credentials` is usually a child module, so only hidden ones and workspaces count. */
export function privateName(name: string, directory: boolean): PrivateKind | undefined {
  if (directory && !name.startsWith(".") && !name.endsWith(".tfstate.d")) return undefined;
  return PRIVATE_NAMES.find(([, pattern]) => pattern.test(name))?.[0];
}
