variable "ami_ids" {
  description = "The AMI for each Kubernetes version, such as v1.34.3. It needs cloud-init, containerd, the kubelet and kubeadm."
  type        = map(string)
}

variable "instance_type" {
  description = "The EC2 instance type. kubeadm wants two CPUs for a control plane node."
  type        = string
  default     = "m6i.large"
}

variable "root_volume_size" {
  description = "The size of the root volume, in GiB."
  type        = number
  default     = 50
}
