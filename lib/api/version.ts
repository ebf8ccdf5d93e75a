import { version } from "../../package.json";

/** Defined by build.ts. */
declare const CAPTF_COMMIT: string | undefined;

export const VERSION: string = version;
export const COMMIT: string = typeof CAPTF_COMMIT === "string" ? CAPTF_COMMIT : "unknown";
export const CONTRACT = "v1alpha1";
