"""What happens in a cluster beside its control plane: nodes, volumes, load balancers and operators."""
