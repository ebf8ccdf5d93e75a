import { readdirSync, statSync } from "node:fs";
import { extname, join } from "node:path";
import { z } from "zod";
import { compareText } from "../../encoding/text.ts";
import { readYamlDocuments } from "../../encoding/yaml/read.ts";
import { withErrorPrefix } from "../../kube/errors.ts";
import { inputName, readInput, STDIN } from "../input.ts";

export const MAX_DIFF_FILE_BYTES = 64 * 1024 * 1024;
const MANIFEST_EXTENSIONS = [".json", ".yaml", ".yml"];

const anyDocument = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string().optional(), namespace: z.string().nullish() }).nullish(),
});

/** An object in one of the user's files. */
export interface FileObject {
  /** The file and the place in it. */
  origin: string;
  content: z.infer<typeof anyDocument>;
}

function filesIn(path: string, recursive: boolean): string[] {
  if (path === STDIN) return [path];
  if (/^https?:\/\//.test(path)) throw new Error("-f takes no URL; download the file, or pipe it to -f -");
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!stat) throw new Error(`the path ${path} does not exist`);
  if (!stat.isDirectory()) return [path];
  const entries = readdirSync(path, { withFileTypes: true }).sort((a, b) => compareText(a.name, b.name));
  return entries.flatMap((entry) => {
    if (entry.isDirectory()) return recursive ? filesIn(join(path, entry.name), true) : [];
    return MANIFEST_EXTENSIONS.includes(extname(entry.name)) ? [join(path, entry.name)] : [];
  });
}

function objectsIn(value: unknown, origin: string): FileObject[] {
  const { data: content } = anyDocument.safeParse(value);
  if (!content) throw new Error(`${origin} is not a Kubernetes object with an apiVersion and a kind`);
  if (!content.kind.endsWith("List") || !("items" in content)) return [{ origin, content }];
  const items = Array.isArray(content.items) ? content.items : [];
  return items.flatMap((item, index) => objectsIn(item, `${origin}, item ${index + 1}`));
}

/** Reads files, folders and the standard input as kubectl's -f does. */
export async function readFileObjects(paths: string[], recursive: boolean): Promise<FileObject[]> {
  const objects: FileObject[][] = [];
  for (const file of new Set(paths.flatMap((path) => filesIn(path, recursive)))) {
    const name = inputName(file);
    const content = await readInput(file, MAX_DIFF_FILE_BYTES);
    const documents = withErrorPrefix(name, () => [...readYamlDocuments(content)]);
    objects.push(documents.flatMap(({ label, value }) => objectsIn(value, `${name}: ${label}`)));
  }
  if (objects.every(({ length }) => length === 0))
    throw new Error(
      `there is no object in ${paths.join(", ")}${recursive ? "" : "; for folders within folders, pass -R"}`,
    );
  return objects.flat();
}
