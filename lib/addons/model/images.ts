import { RE2JS } from "re2js";
import type { ApplySpec, ImageMap } from "../../api/addons.ts";
import { isObject } from "../../encoding/json.ts";
import type { Manifest } from "../../kube/builtin.ts";
import { withErrorPrefix } from "../../kube/errors.ts";
import { valueAt } from "../../kube/managed-fields.ts";
import { locateImage } from "../../oci/location.ts";
import { parseImage } from "../../workspace/inputs/image.ts";
import { compileJsonPath } from "./json-path.ts";
import { podPath } from "./objects.ts";

/** An ImageMap that has resolved. */
export interface ResolvedImage {
  name: string;
  selector: string;
  matchExact?: boolean;
  image: string;
}

type Locator = NonNullable<ApplySpec["imageLocators"]>[number];

/** One image reference in an object. */
interface ImageField {
  reference: string;
  set(image: string): void;
}

/** A status that is older than spec.image names the wrong image. */
export function resolvedImageOf({ metadata, spec, status }: ImageMap): ResolvedImage | undefined {
  const current = !spec.image || status?.observedGeneration === metadata.generation;
  return status?.image && current
    ? { name: metadata.name, selector: spec.selector, matchExact: spec.matchExact, image: status.image }
    : undefined;
}

export function matchesImage(
  { selector, matchExact }: Pick<ResolvedImage, "selector" | "matchExact">,
  reference: string,
): boolean {
  const [wanted, found] = [locateImage(selector), locateImage(reference)];
  const sameRepository = wanted.host === found.host && wanted.repository === found.repository;
  return sameRepository && (!matchExact || wanted.version === found.version);
}

function pullIfAbsent(container: Record<string, unknown>): void {
  container.imagePullPolicy = "IfNotPresent";
}

function containerImages(object: Manifest): ImageField[] {
  const path = podPath(object);
  const lists = path ? ["initContainers", "containers"].map((list) => valueAt(object, [...path, "spec", list])) : [];
  return lists.flat().flatMap((container) => {
    if (!isObject(container) || typeof container.image !== "string") return [];
    return { reference: container.image, set: (image: string) => pullIfAbsent(Object.assign(container, { image })) };
  });
}

function compileLocator({ objectSelector, path, object: fields }: Locator): (object: Manifest) => ImageField[] {
  const find = compileJsonPath(path);
  const { apiVersionRegexp, kindRegexp, nameRegexp, namespaceRegexp } = objectSelector;
  const patterns = [apiVersionRegexp, kindRegexp, nameRegexp, namespaceRegexp].map((text = "") =>
    RE2JS.compile(text, RE2JS.CASE_INSENSITIVE),
  );
  return (object) => {
    const texts = [object.apiVersion, object.kind, object.metadata.name, object.metadata.namespace];
    if (!patterns.every((pattern, index) => pattern.matcher(texts[index] ?? "").find())) return [];
    return find(object).flatMap(({ parent, key }): ImageField[] => {
      const value = parent[key];
      // A field that the object's schema lacks would be refused, so a pull policy is changed but never added.
      const write = (into: Record<string, unknown>, values: object): void => {
        if ("imagePullPolicy" in Object.assign(into, values)) pullIfAbsent(into);
      };
      if (!fields)
        return typeof value === "string" ? [{ reference: value, set: (image) => write(parent, { [key]: image }) }] : [];
      if (!isObject(value) || typeof value[fields.repoField] !== "string") return [];
      const set = (image: string): void => {
        const { repository, tag = "latest", digest } = parseImage(image);
        write(value, { [fields.repoField]: repository, [fields.tagField]: digest ? `${tag}@${digest}` : tag });
      };
      return [{ reference: `${value[fields.repoField]}:${value[fields.tagField] || "latest"}`, set }];
    });
  };
}

/** Replaces the images in the given objects. Where two maps match, an exact one wins, and then the earlier. */
export function injectImages(objects: Manifest[], resolvedImages: ResolvedImage[], locators: Locator[] = []): void {
  const finders = locators.map((locator, index) =>
    withErrorPrefix(`imageLocators[${index}]`, () => compileLocator(locator)),
  );
  // All are found before any is set, so that no map acts on another's result.
  const imageFields = objects.flatMap((object) => [containerImages, ...finders].flatMap((find) => find(object)));
  const idle = resolvedImages.find(
    (resolved) => !imageFields.some(({ reference }) => matchesImage(resolved, reference)),
  );
  if (idle)
    throw new Error(
      `the ImageMap ${idle.name} matches no image; fix its selector ${idle.selector}, or add an imageLocator`,
    );
  const ordered = resolvedImages.toSorted((a, b) => Number(b.matchExact ?? false) - Number(a.matchExact ?? false));
  for (const { reference, set } of imageFields) {
    const found = ordered.find((resolved) => matchesImage(resolved, reference));
    if (found) set(found.image);
  }
}
