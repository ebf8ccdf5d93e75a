# A stand-in for a cloud: the cluster's "network" and "load balancer" are files.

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
variable "control_plane_endpoint" { type = object({ host = string, port = number }) }
variable "kubernetes_version" { type = string }
variable "control_plane_initialized" { type = bool }
variable "cluster_network" { type = any }

# The module's own variables, set in spec.variables.
variable "directory" {
  description = "Where the files go."
  type        = string
}

variable "cidr" {
  description = "The network's range. Changing it replaces the network."
  type        = string
  default     = "10.0.0.0/16"
}

locals {
  home = "${var.directory}/${var.captf_cluster.namespace}/${var.captf_cluster.name}"
}

resource "local_file" "network" {
  filename        = "${local.home}/network.json"
  content         = jsonencode({ cidr = var.cidr, tags = var.captf_tags })
  file_permission = "0644"
}

# Whoever brings an endpoint of their own needs no load balancer.
resource "local_file" "load_balancer" {
  count           = var.control_plane_endpoint == null ? 1 : 0
  filename        = "${local.home}/load-balancer.json"
  content         = jsonencode({ host = "${var.captf_cluster.name}.example.test", port = 6443, tags = var.captf_tags })
  file_permission = "0644"
}

output "control_plane_endpoint" {
  value = try({
    host = jsondecode(local_file.load_balancer[0].content).host
    port = jsondecode(local_file.load_balancer[0].content).port
  }, null)
}

output "failure_domains" {
  value = [for zone in ["a", "b", "c"] : { name = "zone-${zone}" }]
}

# Each machine receives this as captf_cluster_outputs.
output "exports" {
  value = { home = local.home, cidr = var.cidr }
}

output "health" {
  value = { state = "running", healthy = true }
}
