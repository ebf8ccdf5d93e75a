import { MAX_OBJECTS } from "../lib/addons/model/objects.ts";
import { MAX_SUBSTITUTED_BYTES } from "../lib/addons/model/substitute.ts";
import { MAX_YAML_BYTES } from "../lib/addons/parse.ts";
import { MAX_LISTED_CLUSTERS } from "../lib/api/schemas/addon-set.ts";
import { MAX_LISTED_RESOURCES } from "../lib/api/schemas/common.ts";
import { MAX_CHOSEN_OUTPUTS } from "../lib/api/schemas/output-secret.ts";
import {
  MAX_EXPRESSION_LENGTH,
  MAX_LISTED_VERDICTS,
  MAX_POLICY_RULES,
  MAX_POLICY_WINDOWS,
  MAX_RULE_MESSAGE_BYTES,
} from "../lib/api/schemas/policy.ts";
import { MAX_PREVIEW_TEXT_BYTES, PREVIEW_TTL_SECONDS } from "../lib/api/schemas/preview.ts";
import { MAX_RETAINED_COPIES } from "../lib/api/schemas/state-store.ts";
import { MAX_FIRST_LAG, MAX_STORE_LAG, STORE_POLL } from "../lib/controllers/store/controller.ts";
import { MAX_LOG_STREAMS } from "../lib/ctl/addon/logs.ts";
import { MAX_TEST_FILE_BYTES } from "../lib/ctl/commands/policy-test.ts";
import { MAX_DIFF_FILE_BYTES } from "../lib/ctl/diff/files.ts";
import { MAX_MARKDOWN_BYTES } from "../lib/ctl/views/diff-markdown.ts";
import { MAX_DEPTH } from "../lib/encoding/json.ts";
import { MAX_YAML_DEPTH, MAX_YAML_DOCUMENT_BYTES } from "../lib/encoding/yaml/read.ts";
import { MAX_EXPORT_BYTES } from "../lib/export/encryption.ts";
import { MAX_DOMAIN_BYTES, MAX_DOMAINS } from "../lib/kinds/cluster.ts";
import { MAX_KUBECONFIG_BYTES } from "../lib/kinds/kubeconfig.ts";
import { MAX_ADDRESSES, MAX_PROVIDER_ID_LENGTH } from "../lib/kinds/output-schemas.ts";
import { MAX_ID_BYTES, MAX_IDS, MAX_INSTANCE_BYTES, MAX_INSTANCES } from "../lib/kinds/pool.ts";
import { MAX_SHOWN_EXPORTS_BYTES } from "../lib/kinds/shown-exports.ts";
import { MAX_UNSENT_EVENTS } from "../lib/kube/recorder.ts";
import { SCHEMA_MAX_AGE, SCHEMA_TIMEOUT } from "../lib/observe/schema-cache.ts";
import { MAX_MANIFEST_BYTES } from "../lib/oci/manifest.ts";
import { MAX_IMAGE_BYTES } from "../lib/oci/pull.ts";
import { MAX_STATE_BYTES, PART_BYTES } from "../lib/state/codec.ts";
import { MAX_PLAN_BYTES } from "../lib/state/plan-text.ts";
import { MAX_ADVANCE_APPROVAL } from "../lib/workspace/decide/advance-approval.ts";
import { MAX_INPUT_BYTES } from "../lib/workspace/inputs/render.ts";
import { MAX_SCHEMA_BYTES } from "../lib/workspace/inputs/schema.ts";
import { MAX_CHOSEN_BYTES } from "../lib/workspace/outputs/chosen.ts";
import { MAX_OBJECT_RULES, MAX_RULE_COST, MAX_WINDOW_STEPS, RULE_TIMEOUT } from "../lib/workspace/policy/limits.ts";
import { MAX_PARTS } from "../lib/workspace/resources/names.ts";
import { STUCK_POD_TIMEOUT } from "../lib/workspace/run/outcome.ts";
import { MAX_MASKED_EXPORTS } from "../lib/workspace/run/result.ts";
import { MAX_BACKOFF } from "../lib/workspace/settings.ts";
import { page, table } from "./markdown.ts";

const count = (value: number): string => value.toLocaleString("en-US");

/** In the largest unit that divides the value. */
function inUnits(value: number, units: Record<string, number>): string {
  const [unit, size] = Object.entries(units).find(([, one]) => value % one === 0) ?? ["", 1];
  return `${count(value / size)} ${value === size ? unit.replace(/(?<=...)s$/, "") : unit}`;
}

const bytes = (value: number): string => inUnits(value, { GiB: 1024 ** 3, MiB: 1024 ** 2, KiB: 1024, bytes: 1 });
const time = (value: number): string => inUnits(value, { days: 86_400_000, minutes: 60_000, seconds: 1000, ms: 1 });

const SECTIONS: Record<string, [what: string, limit: string][]> = {
  "State and inputs": [
    ["A state, uncompressed", bytes(MAX_STATE_BYTES)],
    ["A state, compressed", `${bytes(MAX_PARTS * PART_BYTES)}, in ${MAX_PARTS} Secrets of ${bytes(PART_BYTES)}`],
    ["The generated root module, with all inputs", bytes(MAX_INPUT_BYTES)],
    ["Nesting of a variable's value", `${MAX_DEPTH} levels`],
  ],
  "Module outputs": [
    [
      "A cluster's `status.exports`",
      `${bytes(MAX_SHOWN_EXPORTS_BYTES)}; the largest keys are left out. None is shown if more than ${MAX_MASKED_EXPORTS} unmarked keys hold secrets.`,
    ],
    ["`writeOutputsToSecret`", `${MAX_CHOSEN_OUTPUTS} outputs and ${bytes(MAX_CHOSEN_BYTES)}`],
    ["A cluster's `exports`", `${bytes(MAX_INPUT_BYTES)} and ${MAX_DEPTH} levels`],
    ["A cluster's `failure_domains`", `${MAX_DOMAINS} entries and ${bytes(MAX_DOMAIN_BYTES)}`],
    ["A provider ID", `${MAX_PROVIDER_ID_LENGTH} characters`],
    ["An instance's `addresses`", `${MAX_ADDRESSES} entries`],
    ["A pool's `provider_id_list`", `${count(MAX_IDS)} IDs and ${bytes(MAX_ID_BYTES)}`],
    ["A pool's `status.instances`", `Truncated at ${count(MAX_INSTANCES)} entries or ${bytes(MAX_INSTANCE_BYTES)}`],
  ],
  Plans: [
    ["Resources listed in `status.plan`", `Truncated at ${MAX_LISTED_RESOURCES}`],
    ["A plan's text", `Truncated at ${bytes(MAX_PLAN_BYTES)}`],
  ],
  Previews: [
    ["A preview's time to live", time(PREVIEW_TTL_SECONDS.max * 1000)],
    ["An approval ahead of the merge", time(MAX_ADVANCE_APPROVAL)],
    ["A preview's plan text", `Truncated at ${bytes(MAX_PREVIEW_TEXT_BYTES)}`],
    ["The Markdown of `ctl diff`", `Truncated at ${bytes(MAX_MARKDOWN_BYTES)}`],
    ["A file that `ctl diff` reads", bytes(MAX_DIFF_FILE_BYTES)],
  ],
  Policies: [
    ["Rules in a policy", count(MAX_POLICY_RULES)],
    ["Rules of all the policies that cover one object", count(MAX_OBJECT_RULES)],
    ["A rule's `when` or `messageExpression`", `${count(MAX_EXPRESSION_LENGTH)} characters`],
    ["Evaluating one of those", `A cost of ${count(MAX_RULE_COST)}, and ${time(RULE_TIMEOUT)}`],
    ["A verdict's message", `Truncated at ${bytes(MAX_RULE_MESSAGE_BYTES)}`],
    ["Verdicts in a status and in Events", `At most the ${MAX_LISTED_VERDICTS} most severe. The Job's log has all.`],
    ["Windows in a policy", count(MAX_POLICY_WINDOWS)],
    [
      "Searching for the time at which a change is allowed",
      `${count(MAX_WINDOW_STEPS)} beginnings of windows at a time`,
    ],
    ["A file of `ctl policy test`", bytes(MAX_TEST_FILE_BYTES)],
  ],
  Jobs: [
    ["The delay before a retry", time(MAX_BACKOFF)],
    ["Waiting for a node that fits the pod", time(STUCK_POD_TIMEOUT.unschedulable)],
    ["Waiting for a pod that cannot start for another reason", time(STUCK_POD_TIMEOUT.other)],
  ],
  "The state store": [
    ["Copies of one state", count(MAX_RETAINED_COPIES)],
    ["The time until an idle manager sees a takeover", time(STORE_POLL)],
    [
      "The lag at which `UpToDate` turns false",
      `${time(MAX_STORE_LAG)}; ${time(MAX_FIRST_LAG)} for the comparison that a manager starts with`,
    ],
  ],
  "Add-ons and YAML": [
    ["Objects in an add-on", count(MAX_OBJECTS)],
    ["An add-on's spec", "About 1.5 MiB, set by the API server. Above 256 KiB, use `kubectl apply --server-side`."],
    ["The values that are substituted into an add-on", bytes(MAX_SUBSTITUTED_BYTES)],
    ["The clusters that a set's status names", count(MAX_LISTED_CLUSTERS)],
    ["An add-on's manifests, or the output of `applyCmd`", bytes(MAX_YAML_BYTES)],
    ["A YAML document, with its aliases expanded", `${bytes(MAX_YAML_DOCUMENT_BYTES)} and ${MAX_YAML_DEPTH} levels`],
  ],
  Images: [
    ["The compressed layers of an image that `ctl` pulls, such as a base image", bytes(MAX_IMAGE_BYTES)],
    ["An image's manifest or configuration", bytes(MAX_MANIFEST_BYTES)],
    ["The label `io.captf.variables-schema`, and `io.captf.outputs`", bytes(MAX_SCHEMA_BYTES)],
    ["Waiting for a registry before an apply goes ahead unchecked", time(SCHEMA_TIMEOUT)],
    ["The time until the manager notices that a tag has other variables", time(SCHEMA_MAX_AGE)],
  ],
  "The manager and ctl": [
    [
      "Events that wait to be sent",
      `${count(MAX_UNSENT_EVENTS.Normal)}, and ${count(MAX_UNSENT_EVENTS.Warning)} Warnings, which go first`,
    ],
    ["A workload cluster's kubeconfig", bytes(MAX_KUBECONFIG_BYTES)],
    ["An export, uncompressed", bytes(MAX_EXPORT_BYTES)],
    ["Containers whose logs `ctl addon` streams", count(MAX_LOG_STREAMS)],
  ],
};

export function limitsPage(): string {
  return page(
    "Limits",
    "These limits are fixed. For those that you can change, see [the flags](flags.md).",
    ...Object.entries(SECTIONS).flatMap(([title, rows]) => [`## ${title}`, table(["What", "Limit"], rows)]),
  );
}
