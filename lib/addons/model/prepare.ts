import { ADDON, type ApplySpec } from "../../api/addons.ts";
import { isObject } from "../../encoding/json.ts";
import { parseDuration } from "../../encoding/text.ts";
import type { Manifest } from "../../kube/builtin.ts";
import { valueAt } from "../../kube/managed-fields.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import { injectImages } from "./images.ts";
import type { AddonInputs } from "./inputs.ts";
import { groupKind, podPath } from "./objects.ts";

export function addonTimeout({ timeout = "" }: ApplySpec): number {
  return Math.min(parseDuration(timeout) || 30_000, 24 * 3_600_000);
}

function label(holder: unknown, name: string): void {
  if (!isObject(holder)) return;
  const metadata = isObject(holder.metadata) ? holder.metadata : {};
  holder.metadata = { ...metadata, labels: { ...(metadata.labels as object), [ADDON.label]: labelValue(name) } };
}

/** The server stores `stringData` as `data` that no manager owns, so a key would outlive its place in the YAML. */
function encodeStrings(secret: Manifest): void {
  const { data, stringData } = secret;
  if (!isObject(stringData) || !Object.values(stringData).every((value) => typeof value === "string")) return;
  const encoded = Object.entries(stringData).map(([key, text]) => [
    key,
    Buffer.from(text as string).toString("base64"),
  ]);
  secret.data = { ...(data as object), ...Object.fromEntries(encoded) };
  secret.stringData = undefined;
}

/** Turns the parsed objects into those to apply, and may modify them. What `kubectl get` adds is dropped, since the server would refuse it. */
export function prepareObjects(parsed: Manifest[], { name, spec, images }: AddonInputs): Manifest[] {
  const objects = parsed.map(({ status: _status, ...object }): Manifest => {
    const {
      uid: _uid,
      resourceVersion: _version,
      managedFields: _fields,
      creationTimestamp: _time,
      ...metadata
    } = object.metadata;
    return { ...object, metadata };
  });
  injectImages(objects, images, spec.imageLocators);
  for (const object of objects) for (const path of [[], podPath(object) ?? []]) label(valueAt(object, path), name);
  for (const object of objects) if (groupKind(object) === "/Secret") encodeStrings(object);
  return objects;
}
