variable "ami_type" {
  description = "The type of EKS's Amazon Linux 2023 AMI. It must suit the instance type."
  type        = string
  default     = "AL2023_x86_64_STANDARD"
}

variable "instance_type" {
  description = "The EC2 instance type."
  type        = string
  default     = "m6i.large"
}

variable "root_volume_size" {
  description = "The size of the root volume, in GiB."
  type        = number
  default     = 50
}
