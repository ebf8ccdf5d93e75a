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

  # A prefix may have 37 characters. The hash keeps one pool's prefix from matching another pool's node group.
  prefix = "${substr(replace(var.machinepool_name, ".", "-"), 0, 27)}-${substr(sha256(var.machinepool_name), 0, 8)}-"
  zones  = coalescelist(var.failure_domains, keys(local.cluster.subnet_ids))

  # EKS refuses empty values, long keys and its own domain. A kubelet refuses most labels of Kubernetes' own domains.
  node_labels = {
    for key, value in var.node_labels : key => value
    if value != "" && length(key) <= 63 && !startswith(key, "eks.amazonaws.com/") &&
    (!can(regex("(^|\\.)(kubernetes|k8s)\\.io/", key)) || can(regex("(^|\\.)(node|kubelet)\\.kubernetes\\.io/", key)))
  }
}

# EKS adds the AMI, the user data and the cluster's security group.
resource "aws_launch_template" "this" {
  name_prefix   = local.prefix
  instance_type = var.instance_type

  # One hop keeps the node's credentials from pods that have a network of their own.
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  block_device_mappings {
    device_name = "/dev/xvda"

    ebs {
      encrypted             = true
      volume_type           = "gp3"
      volume_size           = var.root_volume_size
      delete_on_termination = true
    }
  }

  dynamic "tag_specifications" {
    for_each = ["instance", "volume", "network-interface"]

    content {
      resource_type = tag_specifications.value
      tags          = merge(var.captf_tags, { Name = "${local.cluster.cluster_name}-${var.machinepool_name}" })
    }
  }
}

resource "aws_eks_node_group" "this" {
  cluster_name           = local.cluster.cluster_name
  node_group_name_prefix = local.prefix
  node_role_arn          = aws_iam_role.node.arn
  subnet_ids             = [for zone in local.zones : local.cluster.subnet_ids[zone]]
  ami_type               = var.ami_type
  labels                 = local.node_labels
  # EKS chooses the patch version. Null gives a new group the control plane's version.
  version = try(regex("\\d+\\.\\d+", var.kubernetes_version), null)

  launch_template {
    id      = aws_launch_template.this.id
    version = aws_launch_template.this.latest_version
  }

  scaling_config {
    min_size     = local.size.min
    desired_size = local.size.desired
    # EKS refuses a maximum of 0.
    max_size = max(1, local.size.max)
  }

  # Other zones or another AMI type need a new group, which must be there for the pods of the old one.
  lifecycle {
    create_before_destroy = true
  }

  # Nodes need the policies to join, and to give back their network interfaces when they end.
  depends_on = [aws_iam_role_policy_attachment.node]
}
