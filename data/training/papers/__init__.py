"""What the two papers prescribe: losses, training recipes, data sets and weight files."""
