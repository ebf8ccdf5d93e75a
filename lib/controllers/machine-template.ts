import { IMAGE_LABEL } from "../api/contract.ts";
import { LABEL } from "../api/keys.ts";
import type { TerraformCluster } from "../api/schemas/cluster.ts";
import { clusterKind } from "../api/schemas/cluster.ts";
import type { MachineTemplate } from "../api/schemas/machine.ts";
import { machineTemplates } from "../api/schemas/machine.ts";
import { newCondition } from "../catalog/conditions.ts";
import { newEvent } from "../catalog/events.ts";
import { sample } from "../catalog/metrics.ts";
import { jsonEqual } from "../encoding/json.ts";
import { printable, truncate } from "../encoding/text.ts";
import { readCapacity, templateCapacity } from "../kinds/capacity.ts";
import { ownerReference, referredName } from "../kinds/owners.ts";
import { backoff } from "../kube/backoff.ts";
import { hasCode, ignoring, messageOf } from "../kube/errors.ts";
import { passesFilter } from "../observe/manager-info.ts";
import { pullLogins } from "../observe/pull-secrets.ts";
import { getFromAnyShard } from "../observe/shard.ts";
import { imageLabels } from "../oci/inspect.ts";
import type { Login } from "../oci/logins.ts";
import { effectiveSpec } from "../workspace/inputs/effective-spec.ts";
import { MAX_BACKOFF } from "../workspace/settings.ts";
import { conditionOf, withTransitionTimes } from "../workspace/status/conditions.ts";
import type { Manager, RegistryAccess } from "./manager.ts";

const AFTER_CONFLICT = 1000;

/** Reports each machine template's capacity. Its image cannot change, so one that has been read is not read again. */
export class MachineTemplateController {
  private readonly failures = new Map<string, number>();

  constructor(
    private readonly manager: Manager,
    private readonly registry: RegistryAccess,
  ) {}

  async reconcile(key: string): Promise<number | undefined> {
    const { caches, scope, settings } = this.manager;
    const [namespace, name = ""] = key.split("/");
    const template = caches.templates.get({ namespace, name });
    const failures = (this.failures.get(key) ?? 0) + 1;
    this.failures.delete(key);
    if (!template || !passesFilter(scope, template.metadata)) return undefined;
    const { spec, status } = template;
    const { image } = spec.template.spec.source;
    const fromSpec = status?.capacitySource?.source === "Spec";
    try {
      // It does not wait for the registry.
      if (spec.capacity && !(fromSpec && jsonEqual(spec.capacity, status?.capacity))) await this.report(key, template);
      if (status?.capacitySource?.image && (spec.capacity || !fromSpec)) return undefined;
      const logins = await this.logins(template, image);
      const reading = await imageLabels(image, { ...this.registry, logins }).then(
        (labels) => readCapacity(spec.capacity ? { ...labels, [IMAGE_LABEL.capacity]: "" } : labels),
        (error) => ({
          found: newCondition(
            "CapacityResolved",
            "ImageInspectFailed",
            `Cannot read ${image}: ${truncate(printable(messageOf(error)), 500)}. It will be tried again.`,
          ),
        }),
      );
      if (this.registry.signal.aborted) return undefined;
      await this.report(key, template, reading);
      if (reading.found.status === "True") return undefined;
    } catch (error) {
      // Cluster API writes to a new template too, and its write wakes nobody here.
      if (hasCode(error, 409)) return AFTER_CONFLICT;
      throw error;
    }
    this.failures.set(key, failures);
    return backoff(failures, settings.retryBaseDelay, MAX_BACKOFF);
  }

  /** From the pull secrets that a Job of one of the template's machines would have. */
  private async logins({ metadata, spec }: MachineTemplate, image: string): Promise<Login[]> {
    const { kube, caches, settings } = this.manager;
    const { namespace } = metadata;
    const cluster = caches.clusters.get({
      namespace,
      name: ownerReference(metadata, "Cluster")?.name ?? metadata.labels?.[LABEL.clusterName] ?? "",
    });
    const name = referredName(cluster?.spec?.infrastructureRef, clusterKind.kind) ?? "";
    const infraCluster: TerraformCluster | undefined = await getFromAnyShard(this.manager, clusterKind.resource, {
      namespace,
      name,
    });
    const { jobs } = effectiveSpec(spec.template.spec, infraCluster?.spec.defaults, settings.jobDefaults);
    return pullLogins(kube, namespace, jobs, image);
  }

  private async report(key: string, seen: MachineTemplate, reading?: ReturnType<typeof readCapacity>): Promise<void> {
    const { kube, caches } = this.manager;
    // The registry may have taken a while, and Cluster API adds an owner meanwhile.
    const template = caches.templates.get(seen.metadata);
    if (!template || template.metadata.uid !== seen.metadata.uid) return void this.failures.delete(key);
    const emit = this.manager.report.bind(undefined, machineTemplates, template);
    const fault = reading?.found.reason;
    if (fault === "ImageInspectFailed" || fault === "CapacityLabelInvalid")
      emit(sample("captf_image_inspect_errors_total", { reason: fault }));
    // The labels were read for the spec that was seen, and a change to that brings us back.
    const wanted = jsonEqual(template.spec.capacity, seen.spec.capacity) && templateCapacity(template, reading);
    if (!wanted) return;
    const { found, capacity, nodeInfo, capacitySource } = wanted;
    const { reason, message } = found;
    const status = {
      capacity,
      nodeInfo,
      capacitySource,
      conditions: withTransitionTimes([found], template, this.manager.now()),
    };
    if (jsonEqual(status, template.status)) return;
    const written = await kube.replaceStatus(machineTemplates, template, status).catch(ignoring(404));
    if (!written) return;
    caches.templates.put(written);
    if (
      conditionOf(template.status, "CapacityResolved")?.reason === reason &&
      jsonEqual(capacity, template.status?.capacity)
    )
      return;
    if (reason === "CapacityResolved") emit(newEvent(reason, `The capacity is ${JSON.stringify(capacity ?? {})}.`));
    else if (found.status === "False") emit(newEvent("ImageInspectFailed", message));
  }
}
