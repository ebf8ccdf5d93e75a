# The infrastructure of a cluster with a managed control plane. It has no endpoint.
variable "captf_contract" {}
variable "captf_cluster" {}
variable "captf_object" {}
variable "captf_tags" {}
variable "kubernetes_version" {}
variable "control_plane_endpoint" {}
variable "control_plane_initialized" {}
variable "cluster_network" {}
variable "cloud" { type = string }

resource "terraform_data" "network" {
  input = var.cloud
}

output "control_plane_endpoint" { value = null }
output "failure_domains" { value = [] }
output "exports" { value = { cloud = terraform_data.network.output } }
output "health" { value = { state = "running", healthy = true } }
