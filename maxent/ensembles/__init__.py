"""Distributions of complexes as users hold them."""
