"""The immutable complex, and what can be computed from it alone."""
