"""Stand-ins for the cloud APIs, their Pulumi providers and their login commands."""
