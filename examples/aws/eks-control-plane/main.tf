terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.46.0" }
  }
}

provider "aws" {
  region = local.cluster.region

  default_tags {
    tags = var.captf_tags
  }
}

locals {
  cluster = var.captf_cluster_outputs
}

data "aws_partition" "this" {}

resource "aws_iam_role" "cluster" {
  name_prefix = "${substr(local.cluster.cluster_name, 0, 33)}-eks-"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "eks.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy_attachment" "cluster" {
  role       = aws_iam_role.cluster.name
  policy_arn = "arn:${data.aws_partition.this.partition}:iam::aws:policy/AmazonEKSClusterPolicy"
}

resource "aws_eks_cluster" "this" {
  name     = local.cluster.cluster_name
  role_arn = aws_iam_role.cluster.arn
  # EKS chooses the patch version.
  version = regex("\\d+\\.\\d+", var.kubernetes_version)

  # The access entries in access.tf are the only administrators.
  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = false
  }

  # Nodes use the private endpoint, so the allowed ranges need not include the NAT gateways.
  vpc_config {
    subnet_ids              = values(local.cluster.subnet_ids)
    endpoint_private_access = true
    endpoint_public_access  = length(var.api_allowed_cidrs) > 0
    public_access_cidrs     = length(var.api_allowed_cidrs) > 0 ? var.api_allowed_cidrs : null
  }

  kubernetes_network_config {
    service_ipv4_cidr = try(var.cluster_network.services[0], null)
  }

  # EKS needs the policy until it has deleted the cluster's security group and network interfaces.
  depends_on = [aws_iam_role_policy_attachment.cluster]
}
