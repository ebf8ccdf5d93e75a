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

  role  = var.control_plane ? local.cluster.control_plane : local.cluster.worker
  zones = keys(local.cluster.subnet_ids)
  # Machines that ask for no zone are spread by their names.
  zone = coalesce(var.failure_domain, element(local.zones, parseint(substr(sha256(var.machine_name), 0, 4), 16)))

  # A control plane's data holds certificates and keys. cloud-init unpacks it.
  user_data = var.bootstrap_format == "cloud-config" ? base64gzip(base64decode(var.bootstrap_data)) : var.bootstrap_data
}

resource "aws_instance" "this" {
  ami                    = lookup(var.ami_ids, coalesce(var.kubernetes_version, "none"), null)
  instance_type          = var.instance_type
  subnet_id              = local.cluster.subnet_ids[local.zone]
  vpc_security_group_ids = local.role.security_group_ids
  iam_instance_profile   = local.role.instance_profile
  user_data_base64       = local.user_data
  tags                   = { Name = var.machine_name }

  # One hop keeps the node's credentials and user data from pods that have a network of their own.
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  root_block_device {
    encrypted             = true
    delete_on_termination = true
    volume_type           = "gp3"
    volume_size           = var.root_volume_size
    tags                  = { Name = var.machine_name }
  }

  lifecycle {
    precondition {
      condition     = can(var.ami_ids[var.kubernetes_version])
      error_message = "The variable ami_ids has no AMI for the Machine's Kubernetes version."
    }

    precondition {
      condition     = length(trim(local.user_data, "=")) * 3 / 4 < 16385
      error_message = "The bootstrap data does not fit EC2's 16 KB of user data. Move large files into the AMI."
    }
  }
}

resource "aws_lb_target_group_attachment" "api" {
  count = var.control_plane ? 1 : 0

  target_group_arn = local.cluster.api_target_group_arn
  target_id        = aws_instance.this.id
}
