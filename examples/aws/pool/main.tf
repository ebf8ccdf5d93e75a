terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "6.46.0" }
  }
}

provider "aws" {
  region = local.cluster.region

  default_tags {
    tags = local.tags
  }
}

locals {
  cluster = var.captf_cluster_outputs

  tags = merge(var.captf_tags, local.cluster.tags)

  name  = "${var.captf_cluster.namespace}-${var.machinepool_name}"
  zones = coalescelist(var.failure_domains, keys(local.cluster.subnet_ids))
}

# The group's root volume must be named as its AMI names it, or it would not be encrypted.
data "aws_ami" "this" {
  include_deprecated = true

  filter {
    name   = "image-id"
    values = [lookup(var.ami_ids, coalesce(var.kubernetes_version, "none"), "")]
  }

  lifecycle {
    precondition {
      condition     = can(var.ami_ids[var.kubernetes_version])
      error_message = "The variable ami_ids has no AMI for the MachinePool's Kubernetes version."
    }
  }
}

resource "aws_launch_template" "this" {
  name_prefix            = "${substr(local.name, 0, 90)}-"
  image_id               = data.aws_ami.this.id
  instance_type          = var.instance_type
  vpc_security_group_ids = local.cluster.worker.security_group_ids
  user_data              = base64encode(local.user_data)

  iam_instance_profile {
    name = local.cluster.worker.instance_profile
  }

  # One hop keeps the node's credentials and user data from pods that have a network of their own.
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  block_device_mappings {
    device_name = data.aws_ami.this.root_device_name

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
      tags          = merge(local.tags, { Name = local.name })
    }
  }
}

resource "aws_autoscaling_group" "this" {
  name_prefix         = "${substr(local.name, 0, 200)}-"
  vpc_zone_identifier = [for zone in local.zones : local.cluster.subnet_ids[zone]]
  min_size            = var.autoscaling.enabled ? var.autoscaling.min : var.replicas
  max_size            = var.autoscaling.enabled ? var.autoscaling.max : var.replicas
  # Null leaves the size to the autoscaler.
  desired_capacity = var.autoscaling.enabled ? null : var.replicas
  # It would end healthy nodes to even out the zones.
  suspended_processes = ["AZRebalance"]

  launch_template {
    id      = aws_launch_template.this.id
    version = aws_launch_template.this.latest_version
  }

  # A new version of the launch template replaces the instances, each after its successor has started.
  instance_refresh {
    strategy = "Rolling"

    preferences {
      min_healthy_percentage = 100
      max_healthy_percentage = 110
      instance_warmup        = 300
    }
  }

  # A group takes no default tags.
  dynamic "tag" {
    for_each = local.tags

    content {
      key                 = tag.key
      value               = tag.value
      propagate_at_launch = false
    }
  }
}
