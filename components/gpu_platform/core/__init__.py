"""What every layer shares: argument models, errors, names."""
