"""What every layer shares: dtypes, expressions, devices, and a file tree on disk or in git."""
