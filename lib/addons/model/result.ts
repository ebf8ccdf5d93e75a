import { ANNOTATION } from "../../api/keys.ts";
import { yamlText } from "../../encoding/yaml/write.ts";
import type { Manifest } from "../../kube/builtin.ts";
import type { IsConfidential } from "../parse.ts";
import { groupKind, objectRefOf } from "./objects.ts";

export const MAX_RESULT_YAML_BYTES = 256 * 1024;

function shown({ status: _status, metadata: { managedFields: _fields, ...metadata }, ...rest }: Manifest): object {
  // kubectl's copy of the object holds a Secret's data too.
  const { [ANNOTATION.lastApplied]: _copy, ...annotations } = metadata.annotations ?? {};
  const { data: _data, stringData: _text, ...open } = rest;
  const own = { ...metadata, annotations: Object.keys(annotations).length > 0 ? annotations : undefined };
  const { apiVersion, kind } = rest;
  return Object.assign({ apiVersion, kind, metadata: own }, groupKind(rest) === "/Secret" ? open : rest);
}

function bare({ apiVersion, kind, metadata: { name, namespace, uid } }: Manifest): object {
  return { apiVersion, kind, metadata: { name, namespace, uid } };
}

/** Stops before the document that would pass the limit. */
function written(objects: Manifest[], form: (object: Manifest) => object): { text: string; whole: boolean } {
  let [text, bytes] = ["", 0];
  for (const object of objects) {
    const json = JSON.stringify(form(object));
    // Writing YAML is slow, and JSON is never much longer.
    if (bytes + json.length / 2 > MAX_RESULT_YAML_BYTES) return { text, whole: false };
    const part = `${text ? "---\n" : ""}${yamlText(JSON.parse(json))}`;
    bytes += Buffer.byteLength(part);
    if (bytes > MAX_RESULT_YAML_BYTES) return { text, whole: false };
    text += part;
  }
  return { text, whole: true };
}

/** The applied objects without the data of Secrets; if that is too long, their identities, as many as fit. A confidential one shows only that. */
export function resultYaml(objects: Manifest[], isConfidential: IsConfidential = () => false): string {
  const full = written(objects, (object) => (isConfidential(objectRefOf(object)) ? bare(object) : shown(object)));
  return full.whole ? full.text : written(objects, bare).text;
}
