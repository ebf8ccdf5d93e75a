# A node group of the service in managed.ts, which takes no bootstrap data.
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
  ids = [for index in range(var.replicas) : "lab://node-${index}"]
}

resource "local_file" "group" {
  filename = "${var.captf_cluster_outputs.cloud}/node-groups/${var.captf_cluster.namespace}.json"
  content  = jsonencode({ ids = local.ids, version = var.kubernetes_version })
}

output "provider_id" { value = "lab://${var.machinepool_name}" }
output "provider_id_list" { value = local.ids }
output "replicas" { value = var.replicas }
output "instances" { value = [] }
output "health" { value = { state = "running", healthy = true } }
