import { z } from "zod";
import { resource } from "../../kube/resource.ts";
import { API_VERSION } from "../kinds.ts";

/**
 * A ClusterClass must name a bootstrap template for each pool, also for one that takes no bootstrap data. These kinds
 * need no controller: the defaults of the status fulfil Cluster API's contract for a bootstrap config.
 */
export const noBootstraps = resource(API_VERSION, "TerraformNoBootstrap");
export const noBootstrapTemplates = resource(API_VERSION, "TerraformNoBootstrapTemplate");

export const noBootstrapSpec = z.object({}).default({});

export const noBootstrapTemplateSpec = z
  .object({
    template: z
      .object({ spec: noBootstrapSpec.describe("It has no fields.") })
      .prefault({})
      .describe("What each TerraformNoBootstrap starts as."),
  })
  .prefault({});

export const noBootstrapStatus = z
  .object({
    dataSecretName: z.string().max(0).default("").describe("Always empty."),
    initialization: z
      .object({ dataSecretCreated: z.boolean().default(true).describe("Always true.") })
      .prefault({})
      .describe("Tells Cluster API not to wait."),
  })
  .prefault({});
