"""The exact engine: sums over every complex of a small space."""
