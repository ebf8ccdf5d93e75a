# A stand-in for a cloud: the "instance" is a file beside the cluster's.

terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}

# The contract's inputs. A module declares all of them, whether it uses them or not.
variable "captf_contract" { type = string }
variable "captf_cluster" { type = object({ name = string, namespace = string }) }
variable "captf_object" { type = object({ kind = string, name = string, namespace = string }) }
variable "captf_tags" { type = map(string) }
variable "captf_cluster_outputs" { type = object({ home = string, cidr = string }) }
variable "bootstrap_format" { type = string }
variable "kubernetes_version" { type = string }
variable "machine_name" { type = string }
variable "failure_domain" { type = string }
variable "control_plane" { type = bool }

variable "bootstrap_data" {
  type      = string
  sensitive = true
}

locals {
  zone    = coalesce(var.failure_domain, "zone-a")
  address = cidrhost(var.captf_cluster_outputs.cidr, 1 + parseint(substr(sha256(var.machine_name), 0, 2), 16))
}

resource "local_file" "instance" {
  filename        = "${var.captf_cluster_outputs.home}/machines/${var.machine_name}.json"
  file_permission = "0644"
  content = jsonencode({
    address       = local.address
    zone          = local.zone
    version       = var.kubernetes_version
    control_plane = var.control_plane
    tags          = var.captf_tags
  })
}

# Taken from the resource, so that it becomes null when a refresh finds the instance gone.
output "provider_id" {
  value = "file://${local_file.instance.filename}"
}

output "addresses" {
  value = [
    { type = "Hostname", address = var.machine_name },
    { type = "InternalIP", address = local.address },
  ]
}

output "failure_domain" {
  value = local.zone
}

output "interruptible" {
  value = false
}

output "health" {
  value = { state = "running", healthy = true }
}
