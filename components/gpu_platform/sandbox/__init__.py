"""The local rehearsal."""
