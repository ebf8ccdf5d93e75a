// biome-ignore-all lint/suspicious/noTemplateCurlyInString: it is HCL
import { expect } from "bun:test";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mirrorProviders } from "../../../../lib/module/provider-mirror.ts";
import { expectAdopted, filesOf, heldCluster, onWorkstation } from "../../../support/adoption.ts";
import { TestNamespace } from "../../../support/namespace.ts";
import { Sandbox } from "../../../support/sandbox.ts";
import { test } from "../../../support/scenario.ts";
import { tree } from "../../../support/tree.ts";
import { awsProvider } from "../programs.ts";
import { Moto, REGION } from "../support/moto.ts";

const repositoryWith = (endpoint, existingVpc) => ({
  "modules/network/main.tf": `
variable "cidr" { type = string }
resource "aws_vpc" "this" { cidr_block = var.cidr }
resource "aws_subnet" "this" {
  vpc_id     = aws_vpc.this.id
  cidr_block = cidrsubnet(var.cidr, 8, 1)
}
output "subnet_id" { value = aws_subnet.this.id }
`,
  "prod/versions.tf": `
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
  backend "s3" {
    bucket                     = "states"
    key                        = "prod.tfstate"
    region                     = "${REGION}"
    endpoints                  = { s3 = "${endpoint}" }
    use_path_style             = true
    skip_requesting_account_id = true
  }
}
provider "aws" {
  region = var.region
  default_tags {
    tags = { team = "platform" }
  }
}
`,
  "prod/main.tf": `
variable "region" { type = string }
variable "cidr" { type = string }
module "network" {
  source = "../modules/network"
  cidr   = var.cidr
}
import {
  to = aws_vpc.legacy
  id = "${existingVpc}"
}
resource "aws_vpc" "legacy" { cidr_block = "10.9.0.0/16" }
output "subnet_id" { value = module.network.subnet_id }
`,
  "prod/terraform.tfvars": `region = "${REGION}"\ncidr = "10.1.0.0/16"\n`,
});

// It needs no lab, so it can run alone: npm run test:only -- ./test/system/aws/scenarios/adoption.ts
test("a team's folder and its AWS resources move to CAPTF and back, with an empty plan each time", async () => {
  using moto = await Moto.start();
  await using sandbox = await Sandbox.start(["--runtime=terraform"]);
  const mirror = sandbox.home.path("provider-mirror");
  mirrorProviders([await awsProvider()], mirror);
  const credentials = {
    AWS_ACCESS_KEY_ID: "made-up-id",
    AWS_SECRET_ACCESS_KEY: "made-up-key",
    AWS_ENDPOINT_URL: moto.url,
    AWS_ENDPOINT_URL_STS: moto.url,
    AWS_EC2_METADATA_DISABLED: "true",
  };
  const ns = await TestNamespace.create(sandbox, { credentials });
  let backendRequests = 0;
  using s3 = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      backendRequests++;
      const { method, headers, url } = request;
      const body = ["GET", "HEAD"].includes(method) ? undefined : await request.bytes();
      return fetch(url.replace(/^http:\/\/[^/]+/, moto.url), { method, headers, body });
    },
  });
  await moto.request("s3", "/states", { method: "PUT" });
  const { vpc } = await moto.call("ec2", "CreateVpc", { CidrBlock: "10.9.0.0/16" });

  const repository = join(sandbox.modules, "infra");
  cpSync(tree(repositoryWith(s3.url.origin, vpc.vpcId)), repository, { recursive: true });
  const team = (line) => onWorkstation(ns, join(repository, "prod"), line, credentials);
  expect(await team(`terraform init -plugin-dir=${mirror} && terraform apply -no-color -auto-approve`)).toContain(
    "1 imported, 2 added",
  );
  const [files, inventory] = [filesOf(repository), await moto.inventory()];

  const outputs = 'output "exports" { value = { subnet_id = module.network.subnet_id } }\n';
  writeFileSync(join(repository, "prod/captf-root.tf"), outputs);
  const cluster = await heldCluster(ns, { source: { image: "sandbox.local/infra/prod:v1" } });
  await team("terraform state pull | captf ctl state push c --yes --wait");
  backendRequests = 0;
  await expectAdopted(cluster);
  expect([(await cluster.state()).resources, backendRequests]).toEqual([3, 0]);

  await team("captf ctl state pull c | terraform state push - && terraform plan -detailed-exitcode");
  await cluster.patch({ spec: { deletionPolicy: "Retain" } });
  await cluster.destroy();
  expect(await moto.inventory()).toEqual(inventory);
  expect(filesOf(repository)).toEqual({ ...files, "prod/captf-root.tf": outputs });
});
