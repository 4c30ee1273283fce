"""A chain's mutable complex, and the compiled change statistics that read it."""
