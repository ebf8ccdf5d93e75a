terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.46.0" }
  }
}

provider "aws" {
  region = var.region

  default_tags {
    tags = local.tags
  }
}

locals {
  name = "${var.captf_cluster.namespace}-${var.captf_cluster.name}"

  # The cloud controller manager finds its cluster's instances by this tag.
  cluster_tags = { "kubernetes.io/cluster/${local.name}" = "owned" }

  tags = merge(var.captf_tags, local.cluster_tags)
}
