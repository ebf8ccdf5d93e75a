# What CAPTF passes to a controlplane module. Each must be declared, used or not.

variable "captf_cluster" {
  description = "The Cluster."
  type        = object({ name = string, namespace = string })
}

variable "captf_cluster_outputs" {
  description = "The exports of the cluster's module, or {}."
  type        = any
}

variable "captf_contract" {
  description = "The version of the module contract."
  type        = string
}

variable "captf_object" {
  description = "The object that runs this module."
  type        = object({ kind = string, name = string, namespace = string })
}

variable "captf_tags" {
  description = "Tags for every resource, by which a lost one can be found."
  type        = map(string)
}

variable "cluster_network" {
  description = "The Cluster's spec.clusterNetwork, or null."
  type        = object({ pods = list(string), services = list(string), service_domain = string, api_server_port = number })
}

variable "kubernetes_version" {
  description = "The version of Kubernetes, such as v1.34.0."
  type        = string
}
