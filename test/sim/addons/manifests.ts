import { ADDON } from "../../../lib/api/addons.ts";

/** The cluster refuses an object with the first of these values, and a pod with the second is never ready. */
export const [REFUSED, CRASHING] = ["refused", "crashing"];
/** Any add-on may list these. Another tool has made the second. */
export const [SHARED, FOREIGN] = ["shared", "foreign"];
export const PARTS = ["config", "extra", "kept", "namespace", SHARED, FOREIGN];

const SEPARATOR = "\n---\n";
const configMap = (name, metadata) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name, ...metadata } });

function objectFor(owner, part) {
  const name = `${owner}-${part}`;
  if (part === "server") return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name } };
  if (part === "namespace") return { apiVersion: "v1", kind: "Namespace", metadata: { name } };
  if (part === "kept") return configMap(name, { annotations: { [ADDON.downPolicy]: "keep" } });
  return configMap([SHARED, FOREIGN].includes(part) ? part : name);
}

/** A Deployment and further objects, which all have the value in their data. Only the Deployment can be refused. */
export function manifestText(owner, { parts, value }) {
  return ["server", ...parts]
    .map((part) => JSON.stringify({ ...objectFor(owner, part), data: { value } }))
    .join(SEPARATOR);
}

export const objectsIn = (text) => text.split(SEPARATOR).map((document) => JSON.parse(document));

export const sourceOf = (spec) => spec.yamlFrom?.[0].configMapRef.name;
/** Undefined if its source is missing. */
export const textOf = (spec, source) => spec.yaml ?? spec.applyCmd?.args[1] ?? source?.data.yaml;

/** No removal deletes it. */
export const isSpared = ({ kind, metadata }) =>
  kind === "Namespace" || metadata.annotations?.[ADDON.downPolicy] === "keep";
