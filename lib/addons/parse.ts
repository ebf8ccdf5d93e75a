import type { YamlDocument } from "../encoding/yaml/read.ts";
import { readYamlDocuments } from "../encoding/yaml/read.ts";
import { nextTurn } from "../io/turns.ts";
import type { Manifest } from "../kube/builtin.ts";
import { messageOf } from "../kube/errors.ts";
import type { AddonInputs } from "./model/inputs.ts";
import type { ObjectRef } from "./model/objects.ts";
import { groupKind, MAX_OBJECTS, objectRefOf, objectsIn } from "./model/objects.ts";
import { type Substitution, substitutionFor } from "./model/substitute.ts";
import { placeholdersIn } from "./model/values.ts";

export const MAX_YAML_BYTES = 32 * 1024 * 1024;

/** Whether an object came from a Secret, or holds a sensitive value. Only its kind and name may be shown. */
export type IsConfidential = (object: ObjectRef) => boolean;

const confidentialKey = (object: ObjectRef): string => `${groupKind(object)}/${object.name}`;

/** Gathers the objects of several texts, under one set of limits. */
class ManifestReader {
  readonly objects: Manifest[] = [];
  readonly confidential = new Set<string>();
  private bytes = 0;

  constructor(private readonly substitution?: Substitution) {}

  private *documents(text: string, secret: boolean): Generator<YamlDocument> {
    const { substitution } = this;
    try {
      yield* readYamlDocuments(text, substitution && ((scalar, role) => substitution.scalar(scalar, role, secret)));
    } catch (cause) {
      const line = Number(/line (\d+) is not valid YAML$/.exec(messageOf(cause))?.[1]);
      if (!substitution || placeholdersIn(text.split(/\r\n?|\n/)[line - 1] ?? "").length === 0) throw cause;
      throw new Error(`${messageOf(cause)}; between { } or [ ], put a placeholder in quotes`, { cause });
    }
  }

  /** Other work gets a turn after each document, since parsing is slow. */
  async read(text: string, secret = false): Promise<void> {
    const hidden = this.substitution?.sensitiveTexts;
    for (const document of this.documents(text, secret)) {
      this.bytes += JSON.stringify(document.value).length;
      if (this.bytes > MAX_YAML_BYTES)
        throw new Error(`${document.label} takes the objects past ${MAX_YAML_BYTES} bytes`);
      for (const object of objectsIn(document, secret)) {
        const ref = objectRefOf(object);
        if (Object.values(ref).some((part) => part && hidden?.has(part)))
          throw new Error(`${document.label} has a sensitive value in its name or namespace, which a status shows`);
        if (secret || hidden?.size) this.confidential.add(confidentialKey(ref));
        if (this.objects.push(object) > MAX_OBJECTS)
          throw new Error(`${document.label} takes the objects past ${MAX_OBJECTS}`);
      }
      hidden?.clear();
      await nextTurn();
    }
  }
}

export async function parseObjects(text: string): Promise<Manifest[]> {
  const reader = new ManifestReader();
  await reader.read(text);
  return reader.objects;
}

/** The objects of `yaml` and `yamlFrom`, with their values. Each must give some: a template that rendered to nothing would prune. */
export async function readManifests({
  spec,
  sources = [],
  values,
}: AddonInputs): Promise<{ objects: Manifest[]; isConfidential: IsConfidential }> {
  const reader = new ManifestReader(substitutionFor({ spec, values }));
  const { objects, confidential } = reader;
  await reader.read(spec.yaml ?? "");
  if (spec.yaml && objects.length === 0)
    throw new Error("the YAML holds no object; to remove the add-on, disable or delete it");
  for (const { kind, name, files } of sources) {
    const before = objects.length;
    for (const { key, text } of files)
      await reader.read(text, kind === "Secret").catch((cause) => {
        throw new Error(`${key} in the ${kind} ${name}: ${messageOf(cause)}`, { cause });
      });
    if (objects.length === before)
      throw new Error(`the ${kind} ${name} holds no object; to prune what it held, take it out of yamlFrom`);
  }
  return { objects, isConfidential: (object) => confidential.has(confidentialKey(object)) };
}
