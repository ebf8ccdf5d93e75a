import { readYamlDocuments } from "../encoding/yaml/read.ts";
import { nextTurn } from "../kube/backoff.ts";
import type { Manifest } from "../kube/builtin.ts";
import { MAX_OBJECTS, objectsIn } from "./model/objects.ts";

export const MAX_YAML_BYTES = 32 * 1024 * 1024;

/** The objects of a text. Other work gets a turn after each document, since parsing is slow. */
export async function parseObjects(text: string): Promise<Manifest[]> {
  const objects: Manifest[] = [];
  let bytes = 0;
  for (const document of readYamlDocuments(text)) {
    bytes += JSON.stringify(document.value).length;
    if (bytes > MAX_YAML_BYTES) throw new Error(`${document.label} takes the objects past ${MAX_YAML_BYTES} bytes`);
    for (const object of objectsIn(document))
      if (objects.push(object) > MAX_OBJECTS)
        throw new Error(`${document.label} takes the objects past ${MAX_OBJECTS}`);
    await nextTurn();
  }
  return objects;
}
