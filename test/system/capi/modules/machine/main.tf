# One machine in the cloud of cloud.ts, as a group of one.
terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}

variable "captf_contract" {}
variable "captf_cluster" {}
variable "captf_object" {}
variable "captf_tags" {}
variable "kubernetes_version" {}
variable "captf_cluster_outputs" {}
variable "bootstrap_data" { sensitive = true }
variable "bootstrap_format" {}
variable "machine_name" {}
variable "failure_domain" {}
variable "control_plane" {}

locals {
  file   = "${var.captf_cluster.namespace}-${var.machine_name}.json"
  status = "${var.captf_cluster_outputs.cloud}/status/${local.file}"
}

resource "local_sensitive_file" "group" {
  filename = "${var.captf_cluster_outputs.cloud}/groups/${local.file}"
  content = jsonencode({
    size     = 1
    balancer = var.control_plane ? var.captf_cluster.namespace : null
    userData = var.bootstrap_data
  })
}

resource "terraform_data" "booted" {
  input = local.status
  provisioner "local-exec" {
    command = "until grep -qs running '${self.input}'; do sleep 0.2; done"
  }
  depends_on = [local_sensitive_file.group]
}

data "local_file" "status" {
  filename = terraform_data.booted.output
}

locals {
  instance = jsondecode(data.local_file.status.content).instances[0]
}

output "provider_id" { value = local.instance.providerId }
output "addresses" { value = [{ type = "InternalIP", address = local.instance.ip }] }
output "failure_domain" { value = coalesce(var.failure_domain, "zone-a") }
output "interruptible" { value = false }
output "health" { value = { state = local.instance.state, healthy = local.instance.state == "running" } }
