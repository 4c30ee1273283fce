"""A model: everything that defines an ensemble, except θ."""
