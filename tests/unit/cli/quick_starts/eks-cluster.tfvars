# Research account
aws_region      = "eu-west-1"
vpc_cidr        = "10.40.0.0/16"
cluster_version = "1.23"
instance_type   = "g5.12xlarge" // four GPUs
instance_count  = "2"
access_cidr_blocks = [
  "203.0.113.7/32",
]
ssh_public_key = <<EOT
SECRET-ssh
EOT
