terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.46.0" }
  }
}

provider "aws" {
  region = var.region

  default_tags {
    tags = var.captf_tags
  }
}

locals {
  # EKS allows 100 characters and no dots. No name in Kubernetes has an underscore, so two Clusters never share a name.
  full_name = replace("${var.captf_cluster.namespace}_${var.captf_cluster.name}", ".", "_")
  name      = length(local.full_name) <= 100 ? local.full_name : "${substr(local.full_name, 0, 91)}_${substr(sha256(local.full_name), 0, 8)}"
}
