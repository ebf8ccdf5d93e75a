import type { TerraformPolicy } from "../api/kinds.ts";
import { terraformPolicies } from "../api/kinds.ts";
import { fingerprint } from "../encoding/json.ts";
import { namespaces } from "../kube/builtin.ts";
import { runPolicyFor, selectPolicies } from "../workspace/policy/select.ts";
import type { ObservedPolicy, Snapshot, WindowState } from "../workspace/snapshot.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Observer } from "./observer.ts";

/** A fleet shares a few sets of windows. Each answer is good from when it was worked out until it changes. */
const windowStates = new Map<string, { since: number; state: WindowState }>();
const MAX_WINDOW_STATES = 256;

async function observeWindows(selected: TerraformPolicy[], now: number): Promise<WindowState | undefined> {
  const windowed = selected.filter(({ spec }) => spec.windows?.length);
  if (windowed.length === 0) return undefined;
  const key = fingerprint(windowed.map(({ metadata, spec }) => [metadata.name, spec.windows]));
  const known = windowStates.get(key);
  if (known && known.since <= now && (known.state.is === "invalid" || now < known.state.until)) return known.state;
  const state = (await import("../policy/windows.ts")).windowStateAt(windowed, now);
  if (windowStates.size >= MAX_WINDOW_STATES) windowStates.clear();
  windowStates.set(key, { since: now, state });
  return state;
}

const basisOf = (selected: TerraformPolicy[]): string | undefined =>
  selected.length > 0 ? fingerprint(selected.map(({ metadata, spec }) => [metadata.name, spec])) : undefined;

/** What the policies that cover a workspace ask of it. Undefined if there is none. */
export async function observePolicy(
  { caches, now }: Observer,
  workspace: Workspace,
): Promise<ObservedPolicy | undefined> {
  const namespace = caches.namespaces.get({ name: workspace.ref.namespace });
  const selected = selectPolicies(caches.policies.values(), workspace, namespace?.metadata);
  const basis = basisOf(selected);
  if (!basis) return undefined;
  const run = runPolicyFor(selected, workspace);
  const window = workspace.mutable ? await observeWindows(selected, now()) : undefined;
  return { basis, run, hash: run && fingerprint(run), window };
}

/** Whether a live read selects the same policies. A cache that lags, or whose watch is refused, must not pass for no policy. */
export async function confirmPolicies({ kube, caches }: Observer, snapshot: Snapshot): Promise<boolean> {
  const { items } = await kube.list(terraformPolicies, {});
  const byLabel = items.some(({ spec }) => spec.namespaces?.selector);
  const namespace = byLabel ? await kube.get(namespaces, { name: snapshot.ref.namespace }) : undefined;
  if (namespace) caches.namespaces.put(namespace);
  for (const policy of items) caches.policies.put(policy);
  return basisOf(selectPolicies(items, snapshot, namespace?.metadata)) === snapshot.policy?.basis;
}
