"""GpuCluster and the contract that each cloud fills in."""
