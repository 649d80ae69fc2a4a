"""A namespace in which a team runs GPU jobs."""
