import { addonSets, addons } from "../../api/addons.ts";
import { LABEL } from "../../api/keys.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { compareText, timestamp } from "../../encoding/text.ts";
import { clusters } from "../../kinds/capi.ts";
import { ADAPTERS, shortName } from "../../kinds/index.ts";
import { ownedName } from "../../kinds/owners.ts";
import { sleep } from "../../kube/backoff.ts";
import { type CoreEvent, coreEvents } from "../../kube/builtin.ts";
import { ignoringUnserved } from "../../kube/discovery.ts";
import { ignoring, messageOf } from "../../kube/errors.ts";
import { Informer } from "../../kube/informer.ts";
import type { KubeObject } from "../../kube/resource.ts";
import { keyOf } from "../../kube/resource.ts";
import { hanging } from "../../term/layout.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import { addonRow, addonSetRow } from "../addon/status.ts";
import { type Ctl, listedNamespace } from "../context.ts";
import { isMachineReadable, render, show, type View } from "../print.ts";
import { findCluster, targetOf } from "../refs.ts";
import { needsPerson, type StatusTree, statusTreeOf, withAddons } from "../tree.ts";
import { statusView } from "../views/status.ts";

const NEEDS_PERSON = 3;
const FRAME = 250;

type Source = Pick<Informer<KubeObject>, "fill" | "run"> & { onChange(handler: () => void): void };

/** The caches that a tree is drawn from. */
class Sources {
  readonly objects;
  readonly clusters;
  readonly addons;
  readonly sets;
  readonly steps;

  constructor(
    private readonly ctl: Ctl,
    private readonly only?: string,
  ) {
    const namespace = listedNamespace(ctl);
    this.objects = ADAPTERS.map((adapter) => {
      // A TerraformCluster gets the label only once the manager has seen it.
      const labelSelector = only && adapter.member ? `${LABEL.clusterName}=${labelValue(only)}` : undefined;
      return { adapter, informer: new Informer(ctl.kube, adapter.resource, { namespace, labelSelector }) };
    });
    this.clusters = new Informer(ctl.kube, clusters, { namespace });
    this.addons = new Informer(ctl.kube, addons, { namespace });
    this.sets = new Informer(ctl.kube, addonSets, { namespace });
    this.steps = new Informer(ctl.kube, coreEvents, { namespace, fieldSelector: "reason=StepStarted" });
  }

  /** Resolves to those that the user may read. The tree does without Clusters, add-ons, sets and steps. */
  async fill(watch: boolean): Promise<Source[]> {
    const optional = (informer: Source): Promise<Source | undefined> =>
      informer.fill().then(() => informer, ignoring(403, 404));
    const filled = this.objects.map(({ informer }) =>
      informer.fill().then(() => informer, ignoringUnserved(this.ctl.kube, informer.resource)),
    );
    const all = await Promise.all([...[this.clusters, this.addons, this.sets].map(optional), ...filled]);
    const running = this.objects.some(({ informer }) => informer.values().some(({ status }) => status?.activeJob));
    const steps = running || watch ? await optional(this.steps) : undefined;
    return [...all, steps].filter((informer) => informer !== undefined);
  }

  tree(): StatusTree {
    const when = ({ eventTime }: CoreEvent): string => eventTime ?? "";
    const steps = [...this.steps.values()]
      .sort((a, b) => compareText(when(a), when(b)))
      .map(({ metadata, related, message }): [string, string] => [
        `${metadata.namespace}/${related?.name}`,
        message?.split(" ")[2] ?? "",
      ]);
    const owners = this.clusters.values().flatMap((cluster) =>
      ADAPTERS.flatMap((adapter): [string, string][] => {
        const [{ metadata }, name] = [cluster, ownedName(cluster, adapter)];
        return name ? [[`${metadata.namespace}/${shortName(adapter.kind, name)}`, metadata.name]] : [];
      }),
    );
    const targets = this.objects.flatMap(({ adapter, informer }) =>
      [...informer.values()].map((object) => targetOf(adapter, object)),
    );
    const rows = [...this.addons.values()].map((addon) => ({
      namespace: addon.metadata.namespace,
      cluster: addon.spec.clusterName,
      row: addonRow(addon),
    }));
    const tree = withAddons(statusTreeOf(targets, new Map(steps), new Map(owners), timestamp(this.ctl.now())), rows);
    if (this.only) return { ...tree, clusters: tree.clusters.filter(({ name }) => name === this.only) };
    const sets = [...this.sets.values()].map(addonSetRow).sort((a, b) => compareText(keyOf(a), keyOf(b)));
    return { ...tree, addonSets: sets.length > 0 ? sets : undefined };
  }
}

/** On a terminal the tree is drawn over the last one. Elsewhere it is printed again whenever it has changed. */
async function follow(ctl: Ctl, sources: Sources, informers: Source[], view: View<StatusTree>): Promise<never> {
  const { out, err } = ctl.terminal;
  const forever = new AbortController().signal;
  let changed = true;
  let fault: { text: string; at: number } | undefined;
  for (const informer of informers) {
    informer.onChange(() => (changed = true));
    void informer.run(forever, (error) => (fault = { text: `Out of date: ${messageOf(error)}`, at: ctl.now() }));
  }
  for (let drawn = 0, last: unknown, told = "", frames = 0; ; await sleep(FRAME), frames++) {
    const warning = fault && ctl.now() < fault.at + 10_000 ? fault.text : "";
    if (!changed && frames % (1000 / FRAME) > 0) continue;
    changed = false;
    const tree = sources.tree();
    if (out.rows !== undefined && !isMachineReadable(ctl)) {
      const lines = [
        ...render(ctl, out, warning, (text, style) => (text ? hanging(style, "", text) : [])),
        ...render(ctl, out, tree, view),
      ];
      const fitting =
        lines.length < out.rows
          ? lines
          : [...lines.slice(0, out.rows - 2), `... and ${lines.length - out.rows + 2} more lines`];
      const text = fitting.map((line) => `${Bun.sliceAnsi(line, 0, out.width)}\n`).join("");
      if (text !== last) out.write(`${drawn > 0 ? `\x1b[${drawn}F\x1b[J` : ""}${text}`);
      [drawn, last] = [fitting.length, text];
      continue;
    }
    if (warning && !told) err.write(`${render(ctl, err, warning, (text) => [text])}\n`);
    told = warning;
    if (jsonEqual([tree.clusters, tree.addonSets], last)) continue;
    if (last) out.write(ctl.output === "yaml" ? "---\n" : "\n");
    last = [tree.clusters, tree.addonSets];
    show(ctl, tree, view);
  }
}

export async function showStatus(ctl: Ctl, text: string | undefined, watch: boolean): Promise<number> {
  const sources = new Sources(ctl, text && (await findCluster(ctl, text)).object.metadata.name);
  const informers = await sources.fill(watch);
  const { allNamespaces, namespace, suggest } = ctl;
  const none = text
    ? `The Cluster ${text} has no object of CAPTF.`
    : allNamespaces
      ? "No clusters."
      : `No clusters in the namespace ${namespace}; -A covers all namespaces.`;
  const explain = (home: string, object: string): string => suggest(home).ctl("explain", object);
  const view: View<StatusTree> = (tree, style) =>
    tree.clusters.length > 0 || tree.addonSets ? statusView(tree, style, { allNamespaces, explain }) : [none];
  if (watch) return follow(ctl, sources, informers, view);
  const tree = sources.tree();
  show(ctl, tree, view);
  return needsPerson(tree) ? NEEDS_PERSON : 0;
}
