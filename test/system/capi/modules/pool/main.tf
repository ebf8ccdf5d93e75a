# A group in the cloud of cloud.ts. Each instance boots from the user data that the group has at that time.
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
variable "machinepool_name" {}
variable "failure_domains" {}
variable "cluster_failure_domains" {}
variable "node_labels" {}
variable "replicas" {}
variable "autoscaling" {}

locals {
  file   = "${var.captf_cluster.namespace}-${var.machinepool_name}.json"
  status = "${var.captf_cluster_outputs.cloud}/status/${local.file}"
}

# A file cannot change in place. What may change is in one of its own, whose replacement ends no instance.
resource "local_sensitive_file" "settings" {
  filename = "${var.captf_cluster_outputs.cloud}/settings/${local.file}"
  content  = jsonencode({ size = var.replicas, userData = var.bootstrap_data })
}

resource "local_file" "group" {
  filename = "${var.captf_cluster_outputs.cloud}/groups/${local.file}"
  content  = jsonencode({ settings = local_sensitive_file.settings.filename })
}

resource "terraform_data" "scaled" {
  input            = local.status
  triggers_replace = var.replicas
  provisioner "local-exec" {
    command = "until grep -qs '\"size\":${var.replicas},' '${self.input}'; do sleep 0.2; done"
  }
  depends_on = [local_file.group]
}

data "local_file" "status" {
  filename = terraform_data.scaled.output
}

locals {
  instances = jsondecode(data.local_file.status.content).instances
}

output "provider_id" { value = "lab://${var.machinepool_name}" }
output "provider_id_list" { value = local.instances[*].providerId }
output "replicas" { value = length(local.instances) }
output "instances" { value = [for instance in local.instances : { provider_id = instance.providerId, state = instance.state }] }
output "health" { value = { state = "running", healthy = true } }
