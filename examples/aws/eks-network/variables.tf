variable "region" {
  description = "The AWS region."
  type        = string
}

variable "zones" {
  description = "The availability zones. Each gets two subnets and a NAT gateway. EKS cannot change a cluster's zones later."
  type        = list(string)

  validation {
    condition     = length(var.zones) >= 2 && length(var.zones) <= 6 && length(distinct(var.zones)) == length(var.zones)
    error_message = "Name two to six different zones. EKS needs at least two."
  }
}

variable "vpc_cidr" {
  description = "The VPC's range, of /20 or more. Pods take their addresses from it too. It must not overlap that of the Services."
  type        = string
  default     = "10.0.0.0/16"
}
