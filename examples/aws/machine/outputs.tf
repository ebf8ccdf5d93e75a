# As the cloud controller manager writes it on the Node.
output "provider_id" {
  value = "aws:///${aws_instance.this.availability_zone}/${aws_instance.this.id}"
}

output "addresses" {
  value = [
    { type = "InternalIP", address = aws_instance.this.private_ip },
    { type = "InternalDNS", address = aws_instance.this.private_dns },
  ]
}

output "failure_domain" {
  value = aws_instance.this.availability_zone
}

output "interruptible" {
  value = false
}

output "health" {
  value = {
    state   = lookup({ stopping = "stopped", shutting-down = "terminated" }, aws_instance.this.instance_state, aws_instance.this.instance_state)
    healthy = aws_instance.this.instance_state == "running"
  }
}
