variable "region" {
  description = "The AWS region."
  type        = string
}

variable "zones" {
  description = "The availability zones. Each gets two subnets and a NAT gateway. Add a new one at the end."
  type        = list(string)

  validation {
    condition     = length(var.zones) >= 1 && length(var.zones) <= 6 && length(distinct(var.zones)) == length(var.zones)
    error_message = "Name one to six different zones."
  }
}

variable "api_allowed_cidrs" {
  description = "Who may reach the Kubernetes API, besides the nodes. Include the management cluster."
  type        = list(string)
}

variable "api_internal" {
  description = "Give the API load balancer private addresses only. The management cluster then needs a route to the VPC."
  type        = bool
  default     = false
}

variable "vpc_cidr" {
  description = "The VPC's range, of /20 or more. It must not overlap those of the pods and Services."
  type        = string
  default     = "10.0.0.0/16"
}
