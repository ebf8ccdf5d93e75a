variable "api_allowed_cidrs" {
  description = "Who may reach the Kubernetes API from the internet. Include the management cluster. With none, the endpoint is private, and the management cluster needs a route to the VPC and a rule in the cluster's security group."
  type        = list(string)
}

variable "admin_principal_arns" {
  description = "The IAM roles and users that administer the cluster, besides that of the Jobs."
  type        = set(string)
  default     = []
}
