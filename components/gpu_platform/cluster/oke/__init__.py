"""Oracle Kubernetes Engine."""
